"""A close likeness of each session's likelihood, which guides proposals and decides nothing.

It is a spline through the filter's squared errors on a grid, at a fiftieth of the filter's cost.
The likelihood is a ridge: narrow in omega, and long and curved in log theta and omega_alpha, the
slow two. So the survey also holds where the crest lies in omega, and how wide and high it is.
"""

from __future__ import annotations

from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpy.random import Generator
from scipy.interpolate import make_interp_spline
from scipy.special import logsumexp, softmax

from pulseprior.modelling.prediction.learner import SPAN, Array
from pulseprior.modelling.sampler import spline
from pulseprior.modelling.sampler.compiling import compiled
from pulseprior.modelling.sampler.grid import OMEGA_AXIS, SLOW_AXES
from pulseprior.modelling.sampler.likelihood import SessionErrors
from pulseprior.signals import Floats

TYPICAL, TYPICAL_SD = (-7.0, -4.5), 2.5
"""Of the slow two."""
# Where the likelihood is level in omega, a prior gives the ridge a width. The first look, which
# reaches twice as far, has the broader one and shows where the cohort lies.
BROAD_SD, LEAST_SD = 4.0, 0.7
CREST_PLACES = np.linspace(0, 1, 160)
SESSIONS_AT_ONCE = 32


class Splines(NamedTuple):
    """The part that JAX traces. Arguments and results end in the sessions."""

    centres: Array
    sums: Array
    ridges: Array
    """Each session's crest, and then the log of its width."""
    sessions: Array

    def ridge(self, slow: Array) -> tuple[Array, Array]:
        both = 2 * self.sessions + np.arange(2).reshape(-1, *[1] * slow[0].ndim)
        crest, log_width = spline.at(self.ridges, both, jnp.stack(_places(slow)))
        return crest, jnp.exp(log_width)

    def errors(self, omega: Array, slow: Array) -> Array:
        places = [*_places(slow), OMEGA_AXIS.place(omega - self.centres[self.sessions])]
        return spline.at(self.sums, self.sessions, jnp.stack(places))


_ridge, _errors = compiled(Splines.ridge), compiled(Splines.errors)


@dataclass(frozen=True, eq=False)
class Survey:
    tables: Splines
    favour: Floats
    """Each session's share of its evidence around each node but the first: [session, slow two]."""

    @classmethod
    def of(cls, errors: SessionErrors, threads: Executor) -> Survey:
        n_scored, offsets = errors.n_scored, OMEGA_AXIS.nodes[:, None]

        def sums_along(omega: Floats, slow: tuple[float, ...]) -> Array:
            sums = errors(np.stack(np.broadcast_arrays(omega, *slow)))
            return np.minimum(sums, n_scored * SPAN**2).T.astype(np.float32)

        first_look = sums_along(2 * offsets + np.zeros(len(n_scored)), TYPICAL)
        own = 2 * _crest(first_look, n_scored, 0.0, BROAD_SD / 2)[0]
        mean, sd = own.mean(), max(LEAST_SD, float(own.std()))
        centres = 2 * _crest(first_look, n_scored, mean / 2, sd / 2)[0]
        nodes = np.array(list(product(*(axis.nodes for axis in SLOW_AXES))))
        table = np.stack(list(threads.map(lambda at: sums_along(centres + offsets, at), nodes)), 1)
        log_prior = -(((nodes - TYPICAL) / TYPICAL_SD) ** 2).sum(axis=1) / 2
        shape = (-1, *(axis.n_nodes for axis in SLOW_AXES))

        def fields(first: int) -> tuple[Array, Array, Floats]:
            part = slice(first, first + SESSIONS_AT_ONCE)
            sums, centre = table[part], centres[part, None]
            halfway_to_cohort = (mean - centre[..., None]) / 2
            crest, width, height = _crest(sums, n_scored[part], halfway_to_cohort, sd)
            return (
                spline.through(sums.reshape(*shape, len(offsets))),
                spline.through(np.stack([centre + crest, np.log(width)], axis=1).reshape(shape)),
                softmax((height + log_prior).reshape(shape)[:, 1:, 1:], axis=(1, 2)),
            )

        parts = threads.map(fields, range(0, len(table), SESSIONS_AT_ONCE))
        sums, ridges, favour = map(np.concatenate, zip(*parts, strict=True))
        return cls(Splines(centres, sums, ridges, np.arange(len(table))), favour)

    @cached_property
    def splines(self) -> Splines:
        """The tables in JAX's hands, so that a call need not copy them."""
        sums, ridges = jax.device_put((self.tables.sums, self.tables.ridges))
        return self.tables._replace(sums=sums, ridges=ridges)

    def ridge(self, slow: Floats) -> tuple[Floats, Floats]:
        """The crest and its width, for the slow two along the first axis."""
        return _ridge(self.splines, slow)

    def errors(self, omega: Floats, slow: Floats) -> Floats:
        """Nearly the filter's sums of squared errors."""
        return np.asarray(_errors(self.splines, omega, slow))

    def draw_favoured(self, random: Generator, where: Array) -> Floats:
        """The slow two, for each true entry of a mask, from where its session favours them."""
        sessions = np.broadcast_to(self.splines.sessions, where.shape)[where]
        cells = self._cumulative_favour.searchsorted(sessions + random.random(len(sessions)))
        nodes = np.unravel_index(cells.clip(max=self.favour.size - 1), self.favour.shape)[1:]
        return np.array(
            [
                axis.value((node + 0.5 + random.random(len(node))) / (axis.n_nodes - 1))
                for axis, node in zip(SLOW_AXES, nodes, strict=True)
            ]
        )

    def favoured_density(self, slow: Floats) -> Floats:
        """Of those draws."""
        cell, density = self.splines.sessions, np.ones(slow.shape[1:])
        for axis, value in zip(SLOW_AXES, slow, strict=True):
            count = axis.n_nodes - 1
            node = np.rint(axis.place(value) * count).astype(np.intp)
            density *= count * axis.slope(value) * ((node > 0) & (node <= count))
            cell = cell * count + node - 1
        return np.asarray(density * self.favour.take(cell, mode="clip"))

    @cached_property
    def _cumulative_favour(self) -> Floats:
        return self.favour.cumsum()


def _places(slow: Array) -> list[Array]:
    return [axis.place(value) for axis, value in zip(SLOW_AXES, slow, strict=True)]


def _crest(sums: Array, n_scored: Array, mean: Array, sd: float) -> tuple[Floats, Floats, Floats]:
    """The posterior mean, SD and log evidence of omega's offset, from [session, ..., node]."""
    n_nodes, offsets = OMEGA_AXIS.n_nodes, OMEGA_AXIS.value(CREST_PLACES)
    finer = make_interp_spline(np.linspace(0, 1, n_nodes), np.eye(n_nodes))(CREST_PLACES)
    # Among spikes a spline can swing below zero.
    sums = np.maximum(sums @ finer.T, sums.min(axis=-1, keepdims=True) / 4 + 1e-9)
    spacing = np.gradient(offsets)
    heights = np.log(spacing) - ((np.log(sums).T * n_scored).T + ((offsets - mean) / sd) ** 2) / 2
    evidence = logsumexp(heights, axis=-1)
    weights = np.exp(heights - evidence[..., None])
    crest = weights @ offsets
    return crest, np.sqrt(weights @ (offsets**2 + spacing**2 / 12) - crest**2), evidence
