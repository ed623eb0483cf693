"""Where some Markov chains are in a cohort's posterior, and the test that every move must pass."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pulseprior.modelling.cohort.hierarchy import ETA, PARAMETERS, Group, Hierarchy
from pulseprior.modelling.cohort.likelihood import SessionErrors
from pulseprior.modelling.cohort.ridge import Ridge
from pulseprior.modelling.optimise import bounds
from pulseprior.modelling.prediction.learner import SPAN
from pulseprior.modelling.prediction.likelihood import log_likelihood
from pulseprior.modelling.prediction.search import best_eta
from pulseprior.signals import Floats

Mask = NDArray[np.bool_]
LOWER, UPPER = np.reshape(bounds(PARAMETERS), (2, -1, 1, 1))
START_SCATTER = 0.5


@dataclass(eq=False)
class Chains:
    hierarchy: Hierarchy
    errors: SessionErrors
    ridge: Ridge
    random: Generator
    group: Group
    values: Floats
    """[parameter, chain, session]"""
    sums: Floats
    """The squared errors at `values`."""

    @classmethod
    def around(
        cls,
        starts: Floats,
        hierarchy: Hierarchy,
        errors: SessionErrors,
        ridge: Ridge,
        random: Generator,
    ) -> Chains:
        """Chains whose sessions are scattered around `starts`: [filter parameter, chain]."""
        n_chains = starts.shape[1]
        values = random.normal(0, START_SCATTER, (len(PARAMETERS), n_chains, len(hierarchy.person)))
        values[:ETA] = np.minimum(values[:ETA] + starts[..., None], UPPER[:ETA])
        sums = errors(values)
        values[ETA] = best_eta(np.minimum(sums, errors.n_scored * SPAN**2), errors.n_scored)
        sds = np.ones((len(PARAMETERS), n_chains, 1))
        group = Group(np.zeros((*sds.shape[:2], hierarchy.terms.shape[1])), sds, sds.copy())
        group = hierarchy.draw_group(values, group, random)
        return cls(hierarchy, errors, ridge, random, group, values, sums)

    def gain(self, values: Floats, sums: Floats) -> Floats:
        """How much each session's log likelihood would rise."""
        before = log_likelihood(np, self.sums, self.errors.n_scored, self.values[ETA])
        after = log_likelihood(np, sums, self.errors.n_scored, values[ETA])
        return np.where(((values >= LOWER) & (values <= UPPER)).all(0), after - before, -np.inf)

    def passes(self, log_ratio: Floats) -> Mask:
        """The Metropolis-Hastings test."""
        return np.asarray(-self.random.standard_exponential(log_ratio.shape) < log_ratio)

    def move(self, where: Mask, values: Floats, sums: Floats) -> None:
        self.values = np.where(where, values, self.values)
        self.sums = np.where(where, sums, self.sums)
