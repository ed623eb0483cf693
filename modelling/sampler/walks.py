"""Plain Metropolis steps of sessions and of people, for where the survey is a poor guide.

Those are mostly precise responders, whose likelihood is a thin, slanted needle. Steps take its
shape from the survey's curvature, which is right enough even where its height is not.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from pulseprior.modelling.sampler.chains import Chains
from pulseprior.modelling.sampler.hierarchy import ETA, OMEGA, PARAMETERS, SLOW
from pulseprior.signals import Floats

PROBE = 0.05
MEMORY = 0.7
# The best length for a Gaussian, in its SDs. Some steps are far shorter, for rough places.
LENGTH, SHORTENING = 2.38 / len(PARAMETERS) ** 0.5, 0.4


@dataclass(eq=False)
class Walks:
    curvature: Floats
    """Of each session's log likelihood: [parameter, parameter, chain, session]."""

    @classmethod
    def untuned(cls, chains: Chains) -> Walks:
        return cls(_curvature(chains))

    def tune(self, chains: Chains) -> None:
        self.curvature = MEMORY * self.curvature + (1 - MEMORY) * _curvature(chains)

    def of_sessions(self, chains: Chains) -> None:
        now, random = chains.values, chains.random
        mean, sd, free = chains.hierarchy.session_priors(now, chains.group, random)
        values = now + _draw_steps(random, self.curvature, sd**2)
        sums = chains.errors(values)
        prior = (((now - mean) ** 2 - (values - mean) ** 2) / sd**2).sum(axis=0) / 2
        chains.move(free & chains.passes(chains.gain(values, sums) + prior), values, sums)

    def of_people(self, chains: Chains) -> None:
        """Where a person's visits barely differ, no session can move far alone."""
        hierarchy, group, now = chains.hierarchy, chains.group, chains.values
        curvature = hierarchy.by_person(self.curvature)
        steps = _draw_steps(chains.random, curvature, hierarchy.level_variance(group))
        values = now + hierarchy.spread(steps)
        sums = chains.errors(values)
        prior = hierarchy.log_density(values, group) - hierarchy.log_density(now, group)
        passed = chains.passes(hierarchy.by_person(chains.gain(values, sums)) + prior.sum(axis=0))
        chains.move(hierarchy.spread(passed), values, sums)


def _curvature(chains: Chains) -> Floats:
    """By central differences, and with no direction of negative curvature."""
    along = PROBE * np.eye(ETA)
    corners = [
        first * along[:, :, None] + second * along[:, None]
        for first in (1, -1)
        for second in (1, -1)
    ]
    points = chains.values[:ETA, None] + np.stack(corners, axis=1).reshape(ETA, -1, 1, 1)
    sums = chains.survey.errors(points[OMEGA], points[SLOW])
    bends = np.tensordot([1, -1, -1, 1], sums.reshape(4, ETA, ETA, *sums.shape[1:]), 1)
    sizes, axes = np.linalg.eigh((bends / np.exp(2 * chains.values[ETA]) / (8 * PROBE**2)).T)
    curvature = np.zeros((len(PARAMETERS), *chains.values.shape))
    curvature[:ETA, :ETA] = (axes * sizes.clip(0)[..., None, :] @ axes.mT).T
    curvature[ETA, ETA] = 2 * chains.errors.n_scored
    return curvature


def _draw_steps(random: Generator, curvature: Floats, prior_variance: Floats) -> Floats:
    precision = curvature.T + np.eye(len(curvature)) / prior_variance.T[..., None]
    noise = random.standard_normal((*precision.shape[:-1], 1))
    steps = np.linalg.solve(np.linalg.cholesky(precision).mT, noise)[..., 0].T
    return np.asarray(steps * LENGTH * np.exp(-random.exponential(SHORTENING, steps.shape[1:])))
