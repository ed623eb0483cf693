"""Non-centred moves: a group parameter changes, and drags every session along with it.

Where sessions say little about a parameter, as of log theta, they only echo the group, and the
centred update crawls. Where they say much, it is the drag that crawls. Warm-up measures which.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pulseprior.modelling.cohort.chains import Chains
from pulseprior.modelling.cohort.hierarchy import (
    ETA,
    LOG_THETA,
    OMEGA,
    OMEGA_ALPHA,
    SLOW,
    Group,
    choose,
    pick,
)
from pulseprior.modelling.cohort.moves import along_ridge
from pulseprior.signals import Floats

COEFFICIENTS, BETWEEN, WITHIN = range(3)
CANDIDATES = 8
TARGET_ACCEPTANCE = 0.5
TUNING_RATE = 0.3
MEMORY = 0.98
LEAST_SHARE = 0.03


@dataclass
class Drag:
    parameter: int
    field: int
    """Which part of `Group` it changes."""
    step: float = 0.2
    reach: float = 0.0
    centred_reach: float = 0.0
    """Recent mean squared changes, by this move and by the centred update."""

    @property
    def share(self) -> float:
        """Of the sweeps in which it is worth its cost."""
        return max(self.reach / (self.reach + self.centred_reach + 1e-300), LEAST_SHARE)

    def tune(self, chains: Chains) -> None:
        before = self._value(chains.group)
        self.make(chains)
        change = self._value(chains.group) - before
        self.step *= np.exp(TUNING_RATE * (change.any(axis=-1).mean() - TARGET_ACCEPTANCE))
        self.reach += (1 - MEMORY) * (np.mean(change**2) - self.reach)

    def compare(self, before: Group, after: Group) -> None:
        """Take note of a centred update."""
        change = self._value(after) - self._value(before)
        self.centred_reach += (1 - MEMORY) * (np.mean(change**2) - self.centred_reach)

    def make(self, chains: Chains) -> None:
        guided = self.parameter in (LOG_THETA, OMEGA_ALPHA)
        groups, dragged = self._candidates(chains, CANDIDATES if guided else 2)
        # Standardised, the sessions have not moved, so their own prior does not enter.
        prior = groups.log_prior()
        values = chains.values.copy()
        if guided:
            slow = list(values[SLOW])
            slow[self.parameter - LOG_THETA] = dragged
            omega, likeness, weights = along_ridge(chains, *slow)
            chosen = choose(prior + weights.sum(axis=-1, keepdims=True), chains.random)
            values[OMEGA] = pick(omega, chosen)
            rest = (likeness[0] - pick(likeness, chosen)).sum(axis=-1, keepdims=True)
        else:
            chosen, rest = np.ones(prior.shape[1:], np.intp), prior[1] - prior[0]
        if not chosen.any():
            return
        values[self.parameter] = pick(dragged, chosen)
        sums = chains.sums if self.parameter == ETA else chains.errors(values)
        gain = chains.gain(values, sums).sum(axis=-1, keepdims=True)
        passed = (chosen > 0) & chains.passes(gain + rest)
        chains.move(passed, values, sums)
        changed = np.where(passed, pick(groups[self.field], chosen), self._value(chains.group))
        chains.group[self.field][self.parameter] = changed

    def _value(self, group: Group) -> Floats:
        return np.array(group[self.field][self.parameter])

    def _candidates(self, chains: Chains, count: int) -> tuple[Group, Floats]:
        """Groups around a hidden centre, the present one first, and the sessions under each."""
        hierarchy, old = chains.hierarchy, chains.group.of(self.parameter)
        size = self.step * np.exp(chains.random.uniform(-1.5, 0.5, old.between.shape))
        steps = size * chains.random.standard_normal((count, *old[self.field].shape))
        steps -= steps[0]
        if self.field == COEFFICIENTS:
            new = old._replace(coefficients=old.coefficients + steps @ hierarchy.directions)
        else:
            new = old._replace(**{Group._fields[self.field]: np.abs(old[self.field] + steps)})
        level, scatter = hierarchy.split(chains.values[self.parameter] - hierarchy.expected(old))
        level = level * np.sqrt(hierarchy.level_variance(new) / hierarchy.level_variance(old))
        scatter = scatter * new.within / old.within
        return new, hierarchy.expected(new) + hierarchy.spread(level) + scatter
