"""Non-centred moves: a group parameter changes, and drags the sessions along with it.

They serve omega and eta. Where visits differ by less than a session can show, the centred update
crawls. Elsewhere it is the drag that crawls. Warm-up measures which.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pulseprior.modelling.sampler.chains import Chains
from pulseprior.modelling.sampler.hierarchy import ETA, Group
from pulseprior.signals import Floats

COEFFICIENTS = 0
TARGET_ACCEPTANCE = 0.6
TUNING_RATE = 0.2
MEMORY = 0.985
LEAST_SHARE = 0.03


@dataclass(eq=False)
class Drag:
    """The drags of one parameter. Arrays run over the fields of `Group` that may change."""

    parameter: int
    steps: Floats
    reach: Floats
    centred_reach: Floats
    """Recent mean squared changes, by this move and by the centred update."""

    @classmethod
    def untuned(cls, parameter: int, n_fields: int) -> Drag:
        return cls(parameter, np.full(n_fields, 0.1), np.zeros(n_fields), np.zeros(n_fields))

    def tune(self, chains: Chains, before_centred: Group) -> None:
        """Try each field once, and set its progress against the centred update just made."""
        for field in range(len(self.steps)):
            before = chains.group
            self._attempt(chains, field)
            change = (chains.group[field] - before[field])[self.parameter]
            centred = (before[field] - before_centred[field])[self.parameter]
            accepted = change.any(axis=-1).mean()
            self.steps[field] *= np.exp(TUNING_RATE * (accepted - TARGET_ACCEPTANCE))
            self.reach[field] = MEMORY * self.reach[field] + np.mean(change**2)
            self.centred_reach[field] = MEMORY * self.centred_reach[field] + np.mean(centred**2)

    def make(self, chains: Chains) -> None:
        """Each field about as often as it is worth its cost."""
        shares = (self.reach / (self.reach + self.centred_reach + 1e-300)).clip(LEAST_SHARE)
        if chains.random.random() < shares.max():
            self._attempt(chains, chains.random.choice(len(shares), p=shares / shares.sum()))

    def _attempt(self, chains: Chains, field: int) -> None:
        hierarchy, random, old = chains.hierarchy, chains.random, chains.group.of(self.parameter)
        size = self.steps[field] * np.exp(random.uniform(-1, 0.5, old.between.shape))
        step = size * random.standard_normal(old[field].shape)
        if field == COEFFICIENTS:
            new = old._replace(coefficients=old.coefficients + step @ hierarchy.directions)
        else:
            new = old._replace(**{Group._fields[field]: np.abs(old[field] + step)})
        level, scatter = hierarchy.split(chains.values[self.parameter] - hierarchy.expected(old))
        level = level * np.sqrt(hierarchy.level_variance(new) / hierarchy.level_variance(old))
        scatter = scatter * (new.within / old.within)
        values = chains.values.copy()
        values[self.parameter] = hierarchy.expected(new) + hierarchy.spread(level) + scatter
        sums = chains.sums if self.parameter == ETA else chains.errors(values)
        # Standardised, the sessions have not moved, so their own prior does not enter.
        gain = chains.gain(values, sums).sum(axis=-1, keepdims=True)
        passed = chains.passes(gain + new.log_prior() - old.log_prior())
        chains.move(passed, values, sums)
        chains.move_group(passed, self.parameter, new)
