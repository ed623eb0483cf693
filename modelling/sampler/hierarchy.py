"""The cohort's prior: session = regression on visit and predictors + person's offset + noise.

The four parameters have independent hierarchies. People's offsets are integrated out, so a
person's sessions enter only through their level and their scatter around it. Arrays end in
[chain, session] or [chain, person], and begin with the parameter where they hold all four.
The densities take NumPy's arrays or JAX's.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pulseprior.modelling.prediction.learner import Array
from pulseprior.modelling.prediction.learners.hgf import HGF
from pulseprior.signals import Floats

PARAMETERS = HGF.estimated
NAMES = tuple(parameter.name for parameter in PARAMETERS)
OMEGA, LOG_THETA, OMEGA_ALPHA, ETA = range(4)
SLOW = slice(LOG_THETA, ETA)
"""The two parameters that one session says little about."""
# Every coefficient is N(this, 1) for the group mean and N(0, 1) otherwise. SDs are half-normal(1).
GROUP_MEAN_PRIOR = np.array([0.0, -6.0, -6.0, 1.0]).reshape(-1, 1, 1)
# A tilt of the prior has a height at each of these total SDs. See bridge.py.
TILT_SPACING = 0.2
TILT_NODES = np.arange(26) * TILT_SPACING
NO_TILT = np.zeros((len(PARAMETERS), 1, len(TILT_NODES)))
LATTICE = 10
ANCHORS_SHARE = 0.35
Kind = TypeVar("Kind", bound=np.generic)


class Group(NamedTuple):
    coefficients: Floats
    """[..., chain, term], as departures from their priors' means."""
    between: Floats
    """[..., chain, 1]"""
    within: Floats
    centre: Floats = GROUP_MEAN_PRIOR
    tilt: Floats = NO_TILT

    def of(self, parameter: int | slice) -> Group:
        return Group(*(field[parameter] for field in self))

    def log_prior(self) -> Array:
        squares = (self.coefficients**2).sum(axis=-1, keepdims=True)
        return self.log_tilt() - (squares + self.between**2 + self.within**2) / 2

    def log_tilt(self) -> Array:
        return (self.tilt * self.nearness()).sum(axis=-1, keepdims=True)

    def nearness(self) -> Array:
        """Of the total SD to each node of the tilt, in shares that sum to 1."""
        sd = ((self.between**2 + self.within**2) ** 0.5).clip(max=TILT_NODES[-1])
        shares = sd.__array_namespace__().exp(-(((sd - TILT_NODES) / TILT_SPACING) ** 2))
        return shares / shares.sum(axis=-1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Hierarchy:
    person: NDArray[np.intp]
    """Of each session: 0, 1, ..., with a person's sessions next to each other."""
    anchored: NDArray[np.bool_]
    """Sessions that are the person's offset itself, with no noise. At most one a person."""
    terms: Floats
    """[session, term]. The first is the group mean's column of ones."""

    @cached_property
    def _starts(self) -> NDArray[np.intp]:
        return np.flatnonzero(np.diff(self.person, prepend=-1))

    @cached_property
    def n_repeats(self) -> Floats:
        return np.asarray(np.bincount(self.person) - 1, float)

    @cached_property
    def _slots(self) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        """Each person's first session, second and so on, and whether they have one."""
        counts = np.bincount(self.person)
        visits = np.arange(counts.max())[:, None]
        return self._starts + np.minimum(visits, counts - 1), visits < counts

    @cached_property
    def _share(self) -> Floats:
        """Each session's weight in its person's level."""
        has_anchor = self.by_person(self.anchored.astype(float))[self.person] > 0
        return np.where(has_anchor, self.anchored, 1 / (self.n_repeats[self.person] + 1))

    @cached_property
    def _noise_share(self) -> Array:
        """How much of the within-person variance is left in each person's level."""
        return self.by_person(self._share**2 * ~self.anchored)

    @cached_property
    def directions(self) -> Floats:
        """Changes of the coefficients that move the sessions about equally, and independently."""
        n_sessions, n_terms = self.terms.shape
        overlap = (self.terms.T @ self.terms + np.eye(n_terms)) / n_sessions
        return np.asarray(np.linalg.inv(np.linalg.cholesky(overlap)), float)

    def by_person(self, values: Array) -> Array:
        where = values.__array_namespace__().where
        slots, filled = self._slots
        return where(filled, values.take(slots, axis=-1), 0).sum(axis=-2)

    def spread(self, by_person: NDArray[Kind]) -> NDArray[Kind]:
        return by_person.take(self.person, axis=-1)

    def expected(self, group: Group) -> Floats:
        return group.centre + group.coefficients @ self.terms.T

    def split(self, residuals: Floats) -> tuple[Floats, Floats]:
        """Each person's level, and each session's departure from it. The two are independent."""
        level = self.by_person(residuals * self._share)
        return level, residuals - self.spread(level)

    def level_variance(self, group: Group) -> Array:
        return group.between**2 + group.within**2 * self._noise_share

    def log_density(self, values: Array, group: Group) -> Array:
        """Of each person's sessions, up to a constant."""
        level, scatter = self.split(values - self.expected(group))
        return self._log_density(level**2, self.by_person(scatter**2), group)

    def _log_density(self, level_squared: Floats, scatter_squared: Floats, group: Group) -> Array:
        variance = self.level_variance(group)
        distance = level_squared / variance + scatter_squared / group.within**2
        log = distance.__array_namespace__().log
        return -(distance + log(variance)) / 2 - self.n_repeats * log(group.within)

    def draw_offsets(self, values: Floats, group: Group, random: Generator) -> Floats:
        """Each person's offset, given their sessions."""
        residuals = values - self.expected(group)
        mean, sd = self._offsets_from_noisy(residuals, group)
        drawn = mean + sd * random.standard_normal(mean.shape)
        return np.where(self._noise_share > 0, drawn, self.by_person(residuals * self.anchored))

    def session_priors(
        self, values: Floats, group: Group, random: Generator
    ) -> tuple[Floats, Floats, NDArray[np.bool_]]:
        """A mean and an SD for each session, and a set of sessions that these make independent."""
        expected = self.expected(group)
        # An anchored session is its person's offset, so it cannot move when the others do.
        anchors_turn = (random.random(len(self._starts)) < ANCHORS_SHARE) | (self.n_repeats == 0)
        anchors_turn &= self._noise_share == 0
        mean, sd = self._offsets_from_noisy(values - expected, group)
        mean = np.where(anchors_turn, mean, self.draw_offsets(values, group, random))
        sd = np.where(anchors_turn, sd, group.within)
        free = self.anchored == anchors_turn[self.person]
        return expected + self.spread(mean), self.spread(sd), free

    def _offsets_from_noisy(self, residuals: Floats, group: Group) -> tuple[Floats, Floats]:
        """The mean and SD of each offset, given only the sessions that are not anchored."""
        n_noisy = self.by_person((~self.anchored).astype(float))
        variance = 1 / (1 / group.between**2 + n_noisy / group.within**2)
        mean = variance * self.by_person(residuals * ~self.anchored) / group.within**2
        return mean, np.sqrt(variance)

    def draw_group(self, values: Floats, group: Group, random: Generator) -> Group:
        """The centred update: group parameters given the sessions, which needs no likelihood."""
        return self._draw_sds(values, self._draw_coefficients(values, group, random), random)

    def _draw_coefficients(self, values: Floats, group: Group, random: Generator) -> Group:
        term_level, term_scatter = self._split_terms
        level, scatter = self.split(values - group.centre)
        weighted = term_level / self.level_variance(group)[..., None, :]
        precision = (
            np.eye(len(term_level))
            + weighted @ term_level.T
            + term_scatter @ term_scatter.T / group.within[..., None] ** 2
        )
        pull = weighted @ level[..., None] + (scatter @ term_scatter.T / group.within**2)[..., None]
        noise = np.linalg.cholesky(precision) @ random.standard_normal(pull.shape)
        drawn = np.asarray(np.linalg.solve(precision, pull + noise), float)
        return group._replace(coefficients=drawn[..., 0])

    @cached_property
    def _split_terms(self) -> tuple[Floats, Floats]:
        return self.split(self.terms.T)

    def _draw_sds(self, values: Floats, group: Group, random: Generator) -> Group:
        """Each SD in turn, from a lattice of its logarithm that is laid at random around it."""
        level, scatter = self.split(values - self.expected(group))
        squares = level**2, self.by_person(scatter**2)
        for name, freedom in (("between", len(self._starts)), ("within", self.n_repeats.sum())):
            steps = np.arange(LATTICE).reshape(-1, 1, 1, 1)
            steps = steps - random.integers(LATTICE, size=group.between.shape)
            spacing = np.exp(random.uniform(-1, 0.7, group.between.shape)) / np.sqrt(1 + freedom)
            sds = getattr(group, name) * np.exp(steps * spacing)
            groups = group._replace(**{name: sds})
            density = self._log_density(*squares, groups).sum(axis=-1, keepdims=True)
            weights = density + groups.log_prior() + np.log(sds)
            group = group._replace(**{name: pick(sds, choose(weights, random))})
        return group


def choose(log_weights: Floats, random: Generator) -> NDArray[np.intp]:
    """An index along the first axis, in proportion to the weights."""
    cumulative = np.exp(log_weights - log_weights.max(axis=0)).cumsum(axis=0)
    return np.asarray((cumulative < cumulative[-1] * random.random(cumulative.shape[1:])).sum(0))


def pick(candidates: Floats, index: NDArray[np.intp]) -> Floats:
    """What `choose` chose."""
    return np.take_along_axis(candidates, index[None], axis=0).squeeze(0)
