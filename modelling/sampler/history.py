"""What is kept of a run, and the posterior draws that it gives."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from pulseprior.modelling.sampler.hierarchy import GROUP_MEAN_PRIOR, Group
from pulseprior.signals import Floats

WARM_UP = 200
DRAWS = 500
"""Kept of each chain."""
DISCARDED_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Draws:
    """Arrays begin [chain, draw, parameter]."""

    coefficients: Floats
    between: Floats
    within: Floats
    sessions: NDArray[np.float32]


@dataclass(eq=False)
class History:
    """The later part of a run, thinned as it grows so that memory does not."""

    n_sweeps: int = 0
    warm_up: int = WARM_UP
    """The last sweep that tunes the sampler. Raise it to tune again."""
    _stride: int = 1
    _states: dict[int, list[NDArray[np.floating]]] = field(default_factory=dict)

    @property
    def is_tuning(self) -> bool:
        return self.n_sweeps < self.warm_up

    @property
    def is_full(self) -> bool:
        """Warm-up is behind it, and it holds all the draws that are kept."""
        return self.n_sweeps >= self.warm_up + DRAWS

    def add(self, states: list[tuple[Group, Floats]]) -> None:
        self.n_sweeps += 1
        if self.n_sweeps % self._stride == 0:
            fields = [(*g[:3], values.astype(np.float32), g.log_tilt()) for g, values in states]
            self._states[self.n_sweeps] = [np.hstack(parts) for parts in zip(*fields, strict=True)]

    def trim(self) -> None:
        """A run that is cut short in warm-up gives its later half, and never counts as full."""
        start = min(self.warm_up, max(self.n_sweeps / 2, self.n_sweeps - DRAWS))
        start = max(start, self.n_sweeps * DISCARDED_SHARE)
        if sum(n > start for n in self._states) > 2 * DRAWS + 1:
            self._stride *= 2
        self._states = {
            n: state for n, state in self._states.items() if n > start and n % self._stride == 0
        }

    def draws(self) -> Draws:
        """Evenly spaced in each chain's own time, in which a state lasts as long as it counts."""
        *fields, tilts = zip(*self._states.values(), strict=True)
        clocks = np.exp(-np.sum(tilts, axis=(1, 3))).cumsum(axis=0).T
        kept = [
            clock.searchsorted((np.arange(DRAWS) + 0.5) / DRAWS * clock[-1]) for clock in clocks
        ]
        coefficients, between, within, sessions = (
            np.array([[states[n][:, chain] for n in own] for chain, own in enumerate(kept)])
            for states in fields
        )
        coefficients[..., 0] += GROUP_MEAN_PRIOR.ravel()
        return Draws(coefficients, between[..., 0], within[..., 0], sessions)
