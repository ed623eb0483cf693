"""Running four chains on one condition of a cohort, for as long as the caller wants draws."""

from __future__ import annotations

from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from pulseprior.modelling.cohort import moves
from pulseprior.modelling.cohort.chains import Chains
from pulseprior.modelling.cohort.drags import Drag
from pulseprior.modelling.cohort.hierarchy import GROUP_MEAN_PRIOR, PARAMETERS, Group, Hierarchy
from pulseprior.modelling.cohort.likelihood import SessionErrors
from pulseprior.modelling.cohort.ridge import Ridge
from pulseprior.modelling.cohort.worker import in_own_process
from pulseprior.modelling.prediction.packing import Packed
from pulseprior.signals import Floats

# Omega, log theta and omega_alpha of each chain's start. Each thread runs two of the chains.
STARTS = np.array(
    [[(1.5, -11.0, -3.0), (0.0, -4.5, -1.0)], [(-1.0, -8.0, -8.5), (-2.0, -2.0, -6.0)]]
)
WARM_UP = 200
BATCH = 10
DRAWS = 500
"""Kept of each chain, evenly spaced."""
DISCARDED_SHARE = 0.25
LONG_RUN = 80 * BATCH
"""From this sweep on, a second process repays its start: sweeps take a third less time."""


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
    _stride: int = 1
    _states: dict[int, list[NDArray[np.floating]]] = field(default_factory=dict)

    @property
    def is_full(self) -> bool:
        """Warm-up is behind it, and it holds all the draws that are kept."""
        return self.n_sweeps >= WARM_UP + DRAWS

    def add(self, states: list[tuple[Group, Floats]]) -> None:
        self.n_sweeps += 1
        if self.n_sweeps % self._stride == 0:
            fields = [(*group[:3], values.astype(np.float32)) for group, values in states]
            self._states[self.n_sweeps] = [np.hstack(parts) for parts in zip(*fields, strict=True)]

    def trim(self) -> None:
        if len(self._states) > 2 * DRAWS + BATCH:
            self._stride *= 2
        start = max(self.n_sweeps * DISCARDED_SHARE, min(WARM_UP, self.n_sweeps / 2))
        self._states = {
            n: state for n, state in self._states.items() if n > start and n % self._stride == 0
        }

    def draws(self) -> Draws:
        states = list(self._states.values())
        kept = np.linspace(0, len(states) - 1, min(DRAWS, len(states))).round().astype(int)
        coefficients, between, within, sessions = (
            np.stack(parts).transpose(2, 0, 1, 3)
            for parts in zip(*(states[i] for i in kept), strict=True)
        )
        coefficients[..., 0] += GROUP_MEAN_PRIOR.ravel()
        return Draws(coefficients, between[..., 0], within[..., 0], sessions)


class Runner:
    """Sweeps over a set of chains. Nothing is tuned after warm-up."""

    def __init__(self, chains: Chains) -> None:
        self.chains = chains
        self._n_sweeps = 0
        n_fields = 3 if chains.hierarchy.n_repeats.any() else 2
        self._drags = [Drag.untuned(parameter, n_fields) for parameter in range(len(PARAMETERS))]

    def run(self, n_sweeps: int) -> list[tuple[Group, Floats]]:
        # A candidate where the filter fails can give NaN, which passes no test.
        with np.errstate(all="ignore"):
            return [self._sweep() for _ in range(n_sweeps)]

    def _sweep(self) -> tuple[Group, Floats]:
        chains = self.chains
        self._n_sweeps += 1
        moves.jump_sessions(chains)
        moves.jump_people(chains)
        moves.jump_eta(chains)
        if self._n_sweeps % 2:
            (moves.walk_sessions if self._n_sweeps % 4 == 1 else moves.walk_people)(chains)
        before = chains.group
        chains.group = chains.hierarchy.draw_group(chains.values, before, chains.random)
        for drag in self._drags:
            if self._n_sweeps <= WARM_UP:
                drag.tune(chains, before)
            else:
                drag.make(chains)
        return chains.group, chains.values


def sample(hierarchy: Hierarchy, packed: Packed, seed: int) -> Generator[History, None, None]:
    """The same history, a few sweeps longer each time. The draws depend on the seed alone."""
    errors, history = SessionErrors(packed), History()
    # The compiled filter runs outside Python's lock, so threads use two cores.
    with ThreadPoolExecutor(len(STARTS)) as threads, ExitStack() as processes:
        ridge = Ridge.survey(errors, threads)
        randoms = np.random.default_rng(seed).spawn(len(STARTS))
        runs: list[Callable[[int], list[tuple[Group, Floats]]]] = [
            Runner(Chains.around(starts.T, hierarchy, errors, ridge, random)).run
            for starts, random in zip(STARTS, randoms, strict=True)
        ]
        while True:
            if history.n_sweeps == LONG_RUN:
                runs[1:] = [processes.enter_context(in_own_process(run)) for run in runs[1:]]
            for states in zip(*threads.map(lambda run: run(BATCH), runs), strict=True):
                history.add(list(states))
            history.trim()
            yield history
