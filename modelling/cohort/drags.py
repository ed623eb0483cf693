"""Non-centred moves: a group parameter changes, and drags the sessions along with it.

Where sessions say little about a parameter, as of log theta, they only echo the group, and the
centred update crawls. Where they say much, it is the drag that crawls. Warm-up measures which.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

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
from pulseprior.signals import Floats

COEFFICIENTS = 0
GUIDED = (LOG_THETA, OMEGA_ALPHA)
# The truer the ridge proves, the more steps are taken for each run of the filter.
LEAST_STEPS, MOST_STEPS, REFUSED_SHARE = 2, 5, 0.4
CANDIDATES = 8
FLAT = -20.0
"""A value of either guided parameter at which it no longer matters."""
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
    refused: float = 0.0
    """The recent share of single steps that the filter refused."""

    @classmethod
    def untuned(cls, parameter: int, n_fields: int) -> Drag:
        return cls(parameter, np.full(n_fields, 0.1), np.zeros(n_fields), np.zeros(n_fields))

    def tune(self, chains: Chains, before_centred: Group) -> None:
        """Try each field once, and set its progress against the centred update just made."""
        for field in range(len(self.steps)):
            before = chains.group
            self.refused += (1 - MEMORY) * (self._attempt(chains, [field]) - self.refused)
            change = (chains.group[field] - before[field])[self.parameter]
            centred = (before[field] - before_centred[field])[self.parameter]
            accepted = change.any(axis=-1).mean()
            self.steps[field] *= np.exp(TUNING_RATE * (accepted - TARGET_ACCEPTANCE))
            self.reach[field] = MEMORY * self.reach[field] + np.mean(change**2)
            self.centred_reach[field] = MEMORY * self.centred_reach[field] + np.mean(centred**2)

    def make(self, chains: Chains) -> None:
        """Each field about as often as it is worth its cost."""
        shares = (self.reach / (self.reach + self.centred_reach + 1e-300)).clip(LEAST_SHARE)
        if self.parameter in GUIDED:
            most = np.clip(REFUSED_SHARE / (self.refused + 1e-9), LEAST_STEPS, MOST_STEPS)
            count = chains.random.binomial(round(most), np.sqrt(shares.max()))
        else:
            count = chains.random.binomial(1, shares.max())
        # Steps in random order are reversible as a whole, so one run of the filter tests them all.
        self._attempt(
            chains, chains.random.choice(len(shares), count, p=shares / shares.sum()).tolist()
        )

    def _attempt(self, chains: Chains, fields: list[int]) -> float:
        """Gives the share of the chains that the filter refused."""
        if not fields:
            return 0
        trial = replace(chains)
        step = self._guided_step if self.parameter in GUIDED else self._plain_step
        log_ratio = sum(step(trial, field) for field in fields)
        unmoved = np.array_equal(trial.values[:ETA], chains.values[:ETA])
        sums = chains.sums if unmoved else chains.errors(trial.values)
        gain = chains.gain(trial.values, sums).sum(axis=-1, keepdims=True)
        passed = chains.passes(gain + log_ratio)
        chains.move(passed, trial.values, sums)
        chains.group = Group(*map(np.where, [passed] * 3, trial.group, chains.group))
        return float(1 - passed.mean())

    def _plain_step(self, chains: Chains, field: int) -> Floats:
        groups, dragged = self._candidates(chains, field, 2)
        self._set(chains, field, groups[field][1], {self.parameter: dragged[1]})
        # Standardised, the sessions have not moved, so their own prior does not enter.
        return np.diff(groups.log_prior(), axis=0).squeeze(0)

    def _guided_step(self, chains: Chains, field: int) -> Floats:
        """Pick among candidates by the ridge. Gives what that leaves of the Metropolis ratio.

        A few people may gain much from a high value, and would veto every drag. So each person's
        weight is split into a part up to a ceiling above the flat region's, and the excess. Those
        who draw the excess stay where they are, and count through their prior.
        """
        hierarchy, random, now = chains.hierarchy, chains.random, chains.values
        groups, dragged = self._candidates(chains, field, CANDIDATES)
        slow = list(now[SLOW])
        slow[self.parameter - LOG_THETA] = np.vstack([dragged, np.full_like(dragged[:1], FLAT)])
        omega, likeness, weights = _along_ridge(chains, *slow)
        ceiling = weights[-1] + np.exp(random.uniform(0, 2, groups.between.shape[-2:]) ** 2)
        stays = ~chains.passes(ceiling - weights[0])
        staying = hierarchy.log_density(now[self.parameter], groups)
        weights = np.where(stays, staying, np.minimum(weights[:-1], ceiling))
        chosen = choose(groups.log_prior() + weights.sum(axis=-1, keepdims=True), random)
        each = np.where(hierarchy.spread(stays), 0, chosen)
        moved = {OMEGA: pick(omega, each), self.parameter: pick(dragged, each)}
        moved = {row: np.where(each > 0, values, now[row]) for row, values in moved.items()}
        self._set(chains, field, pick(groups[field], chosen), moved)
        return np.asarray((likeness[0] - pick(likeness, each)).sum(axis=-1, keepdims=True))

    def _set(self, chains: Chains, field: int, value: Floats, rows: dict[int, Floats]) -> None:
        parts = [part.copy() for part in chains.group]
        parts[field][self.parameter] = value
        chains.group = Group(*parts)
        chains.values = np.stack([rows.get(row, old) for row, old in enumerate(chains.values)])

    def _candidates(self, chains: Chains, field: int, count: int) -> tuple[Group, Floats]:
        """Groups around a hidden centre, the present one first, and the sessions under each."""
        hierarchy, old = chains.hierarchy, chains.group.of(self.parameter)
        size = self.steps[field] * np.exp(chains.random.uniform(-1, 0.5, old.between.shape))
        steps = size * chains.random.standard_normal((count, *old[field].shape))
        steps -= steps[0]
        if field == COEFFICIENTS:
            new = old._replace(coefficients=old.coefficients + steps @ hierarchy.directions)
        else:
            new = old._replace(**{Group._fields[field]: np.abs(old[field] + steps)})
        level, scatter = hierarchy.split(chains.values[self.parameter] - hierarchy.expected(old))
        level = level * np.sqrt(hierarchy.level_variance(new) / hierarchy.level_variance(old))
        scatter = scatter * (new.within / old.within)
        return new, hierarchy.expected(new) + hierarchy.spread(level) + scatter


def _along_ridge(
    chains: Chains, log_theta: Floats, omega_alpha: Floats
) -> tuple[Floats, Floats, Floats]:
    """Carry omega to each candidate, as many widths from the crest as it is at the first.

    Gives omega, the likeness there, and each person's log weight from the likeness, the
    Jacobian and omega's prior.
    """
    section = chains.ridge.at(log_theta, omega_alpha)
    place = (chains.values[OMEGA] - section.crest[0]) / section.width[0]
    omega = section.crest + section.width * place
    weights = chains.hierarchy.by_person(section.height + np.log(section.width))
    weights += chains.hierarchy.log_density(omega, chains.group.of(OMEGA))
    return omega, section.height, weights
