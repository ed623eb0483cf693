"""A cheap likeness of each session's likelihood, which guides proposals and decides nothing.

The likelihood is a ridge: narrow in omega, and long and curved in log theta and omega_alpha.
A table over those two holds where its crest lies in omega, how wide and high it is, and its flanks.
"""

from __future__ import annotations

from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
from scipy.interpolate import pchip_interpolate

from pulseprior.modelling.cohort.hierarchy import PARAMETERS, SLOW
from pulseprior.modelling.cohort.likelihood import SessionErrors
from pulseprior.modelling.optimise import Indices
from pulseprior.modelling.prediction.likelihood import log_likelihood
from pulseprior.modelling.prediction.search import best_eta
from pulseprior.signals import Floats

# Nodes lie 1 apart, up to each parameter's bound. Below the first, the likelihood is flat.
NODES = 12
FINER = 3
COLUMNS = (NODES - 1) * FINER + 1
TOP_LOG_THETA, TOP_OMEGA_ALPHA = (parameter.upper for parameter in PARAMETERS[SLOW])
TYPICAL_NODE = (-7.0, -4.0)
POINTS = 14
"""Along omega, in each run of the filter."""
ZOOMS = 3
ZOOM_POINTS = np.linspace(-3, 3, POINTS)[:, None]
# The flanks are sampled evenly in the inverse sinh of the widths from the crest.
FLANK_STEP = 0.55
FLANK_POINTS = np.sinh(FLANK_STEP * (np.arange(POINTS) - (POINTS - 1) / 2))[:, None]
DEEPEST_FLANK = -60.0
# Where the likelihood is level in omega, a weak prior gives the ridge a width. The first look
# has the broader one, and shows where the cohort lies.
BROAD_SD, LEAST_SD = 4.0, 2.0


@dataclass(frozen=True, eq=False)
class Section:
    """The ridge, cut along omega. Its height is minus infinity outside the bounds."""

    crest: Floats
    width: Floats
    height: Floats
    _flanks: Floats
    _corners: Indices
    _weights: Floats

    def log_likelihood(self, omega: Floats) -> Floats:
        place = np.arcsinh((omega - self.crest) / self.width) / FLANK_STEP + (POINTS - 1) / 2
        point, beyond = _cell(place, POINTS)
        index = self._corners * POINTS + point
        lower = np.einsum("c...,c...->...", self._flanks.take(index), self._weights)
        upper = np.einsum("c...,c...->...", self._flanks.take(index + 1), self._weights)
        return np.asarray(self.height + lower + (upper - lower) * beyond)


@dataclass(frozen=True, eq=False)
class Ridge:
    crests: Floats
    """[crest, width or height; session × log theta × omega_alpha]"""
    flanks: Floats
    """Below the height, by session × log theta × omega_alpha × point."""
    sessions: Indices

    @classmethod
    def survey(cls, errors: SessionErrors, threads: Executor) -> Ridge:
        below = np.arange(1 - NODES, 1)
        nodes = product(TOP_LOG_THETA + below, TOP_OMEGA_ALPHA + below)
        crests = _survey(errors, np.zeros(len(errors.n_scored)), BROAD_SD, TYPICAL_NODE)[0]
        centre = (crests + crests.mean()) / 2
        cut = partial(_survey, errors, centre, max(LEAST_SD, float(crests.std())))
        table = np.stack(list(threads.map(cut, nodes)), axis=-1).reshape(3 + POINTS, -1, NODES)
        # Straight lines between the nodes miss slopes in omega_alpha that add up over a cohort.
        finer = np.linspace(below[0], 0, COLUMNS)
        table = np.array([pchip_interpolate(below, part, finer, axis=1).ravel() for part in table])
        return cls(table[:3].copy(), table[3:].T.ravel(), np.arange(len(centre)))

    def at(self, log_theta: Floats, omega_alpha: Floats) -> Section:
        """Bilinear interpolation, at points whose last axis runs over the sessions."""
        row, down = _cell(log_theta + (NODES - 1 - TOP_LOG_THETA), NODES)
        column, across = _cell((omega_alpha + (NODES - 1 - TOP_OMEGA_ALPHA)) * FINER, COLUMNS)
        first = (self.sessions * NODES + row) * COLUMNS + column
        corners = np.add.outer([0, 1, COLUMNS, COLUMNS + 1], first)
        both = down * across
        weights = np.array([1 - down - across + both, across - both, down - both, both])
        crest, width, height = np.einsum("fc...,c...->f...", self.crests.take(corners, 1), weights)
        height[(log_theta > TOP_LOG_THETA) | (omega_alpha > TOP_OMEGA_ALPHA)] = -np.inf
        return Section(crest, width, height, self.flanks, corners, weights)


def _cell(place: Floats, n_nodes: int) -> tuple[Indices, Floats]:
    """The node before each place, and how far past it that is."""
    place = place.clip(0, n_nodes - 1.000001)
    node = place.astype(np.intp)
    return node, place - node


def _survey(errors: SessionErrors, centre: Floats, sd: float, node: tuple[float, float]) -> Floats:
    """Crest, width, height and flanks at one node, from a row of points that closes in."""

    def heights_at(omega: Floats) -> Floats:
        sums = np.minimum(errors(np.stack(np.broadcast_arrays(omega, *node))), 1e12)
        return np.asarray(
            log_likelihood(np, sums, errors.n_scored, best_eta(sums, errors.n_scored))
        )

    crest, width = centre, np.full_like(centre, sd)
    for _ in range(ZOOMS):
        omega = crest + width * ZOOM_POINTS
        spacing = omega[1] - omega[0]
        heights = heights_at(omega) - ((omega - centre) / sd) ** 2 / 2
        weights = np.exp(heights - heights.max(axis=0))
        crest = np.average(omega, axis=0, weights=weights)
        variance = np.average((omega - crest) ** 2, axis=0, weights=weights)
        width = np.maximum(np.sqrt(variance), spacing / 3)
    flanks = heights_at(crest + width * FLANK_POINTS)
    middle = flanks[POINTS // 2 - 2 : POINTS // 2 + 2]
    height = np.logaddexp.reduce(middle) - np.log(len(middle))
    return np.vstack([crest, width, height, np.maximum(flanks - height, DEEPEST_FLANK)])
