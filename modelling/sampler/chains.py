"""Where some Markov chains are in a cohort's posterior, and the test that every move must pass."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pulseprior.modelling.optimise import bounds
from pulseprior.modelling.prediction.learner import SPAN
from pulseprior.modelling.prediction.likelihood import log_likelihood
from pulseprior.modelling.prediction.search import best_eta
from pulseprior.modelling.sampler.hierarchy import ETA, PARAMETERS, SLOW, Group, Hierarchy
from pulseprior.modelling.sampler.likelihood import SessionErrors
from pulseprior.modelling.sampler.survey import Survey
from pulseprior.signals import Floats

Mask = NDArray[np.bool_]
LOWER, UPPER = np.reshape(bounds(PARAMETERS), (2, -1, 1, 1))
START_SCATTER = 0.5
SAMPLED = ("coefficients", "between", "within")


@dataclass(eq=False)
class Chains:
    hierarchy: Hierarchy
    errors: SessionErrors
    survey: Survey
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
        survey: Survey,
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
        return cls(hierarchy, errors, survey, random, group, values, sums)

    def gain(self, values: Floats, sums: Floats) -> Floats:
        """How much each session's log likelihood would rise."""
        before = log_likelihood(np, self.sums, self.errors.n_scored, self.values[ETA])
        after = log_likelihood(np, sums, self.errors.n_scored, values[ETA])
        return np.where(((values >= LOWER) & (values <= UPPER)).all(0), after - before, -np.inf)

    def likeness(self, omega: Floats, slow: Floats) -> Floats:
        """The survey's log likelihood at the present eta, and minus infinity out of bounds."""
        sums = self.survey.errors(omega, slow)
        inside = (np.moveaxis(slow, 0, -3) <= UPPER[SLOW]).all(axis=-3)
        return np.where(
            inside, log_likelihood(np, sums, self.errors.n_scored, self.values[ETA]), -np.inf
        )

    def passes(self, log_ratio: Floats) -> Mask:
        """The Metropolis-Hastings test."""
        return np.asarray(-self.random.standard_exponential(log_ratio.shape) < log_ratio)

    def move(self, where: Mask, values: Floats, sums: Floats) -> None:
        self.values = np.where(where, values, self.values)
        self.sums = np.where(where, sums, self.sums)

    def move_group(self, where: Mask, parameters: int | slice, new: Group) -> None:
        fields = {name: getattr(self.group, name).copy() for name in SAMPLED}
        for name, field in fields.items():
            field[parameters] = np.where(where, getattr(new, name), field[parameters])
        self.group = self.group._replace(**fields)
