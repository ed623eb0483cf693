"""A cheap likeness of each session's likelihood, which guides proposals and decides nothing.

The likelihood is a ridge: narrow in omega, and long and curved in log theta and omega_alpha.
A table over those two holds where its crest lies in omega, how wide it is and how high.
"""

from __future__ import annotations

from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from pulseprior.modelling.cohort.hierarchy import ETA, LOG_THETA, OMEGA_ALPHA, PARAMETERS
from pulseprior.modelling.cohort.likelihood import SessionErrors
from pulseprior.modelling.prediction.likelihood import log_likelihood
from pulseprior.signals import Floats

# Nodes lie 1 apart, up to each parameter's bound. Below the first, the likelihood is flat.
NODES = 12
FIRST_LOG_THETA = PARAMETERS[LOG_THETA].upper - (NODES - 1)
FIRST_OMEGA_ALPHA = PARAMETERS[OMEGA_ALPHA].upper - (NODES - 1)
ZOOMS = 3
ZOOM_POINTS = np.linspace(-3, 3, 12)[:, None]
TYPICAL_NODE = (-7.0, -4.0)
# Where the likelihood is level in omega, a weak prior gives the ridge a width. The first look
# has the broader one, and shows where the cohort lies.
BROAD_SD, LEAST_SD = 4.0, 2.0
TAIL_FREEDOM = 12


class Section(NamedTuple):
    """The ridge, cut along omega."""

    crest: Floats
    width: Floats
    height: Floats

    def log_likelihood(self, omega: Floats) -> Floats:
        distance = ((omega - self.crest) / self.width) ** 2
        return self.height - (TAIL_FREEDOM + 1) / 2 * np.log1p(distance / TAIL_FREEDOM)


@dataclass(frozen=True, eq=False)
class Ridge:
    table: Floats
    """[field of Section, session, log theta, omega_alpha]"""

    @classmethod
    def survey(cls, errors: SessionErrors, threads: Executor) -> Ridge:
        nodes = product(FIRST_LOG_THETA + np.arange(NODES), FIRST_OMEGA_ALPHA + np.arange(NODES))
        crests = _section(errors, np.zeros_like(errors.n_scored), BROAD_SD, TYPICAL_NODE)[0]
        centre = (crests + crests.mean()) / 2
        cut = partial(_section, errors, centre, max(LEAST_SD, float(crests.std())))
        sections = np.stack(list(threads.map(cut, nodes)), axis=-1)
        return cls(sections.reshape(len(Section._fields), -1, NODES, NODES))

    def at(self, log_theta: Floats, omega_alpha: Floats) -> Section:
        """Bilinear interpolation, at points whose last axis runs over the sessions."""
        inside = (log_theta <= PARAMETERS[LOG_THETA].upper) & (
            omega_alpha <= PARAMETERS[OMEGA_ALPHA].upper
        )
        down = (log_theta - FIRST_LOG_THETA).clip(0, NODES - 1.000001)
        across = (omega_alpha - FIRST_OMEGA_ALPHA).clip(0, NODES - 1.000001)
        row, column = down.astype(np.intp), across.astype(np.intp)
        down, across = down - row, across - column
        corner = (np.arange(self.table.shape[1]) * NODES + row) * NODES + column
        flat = self.table.reshape(len(self.table), -1)
        a, b, c, d = (flat.take(corner + step, axis=1) for step in (0, 1, NODES, NODES + 1))
        a += (b - a) * across
        c += (d - c) * across
        crest, width, height = a + (c - a) * down
        return Section(crest, width, np.where(inside, height, -np.inf))


def best_eta(squared_errors: Floats, n_scored: Floats) -> Floats:
    floor = np.exp(2 * PARAMETERS[ETA].lower)
    return np.asarray(np.log(np.maximum(squared_errors / n_scored, floor)) / 2)


def _section(errors: SessionErrors, centre: Floats, sd: float, node: tuple[float, float]) -> Floats:
    """The moments in omega, from a row of points that closes in on them."""
    crest, width = centre, np.full_like(centre, sd)
    for _ in range(ZOOMS):
        omega = crest + width * ZOOM_POINTS
        spacing = omega[1] - omega[0]
        sums = np.minimum(errors(np.stack(np.broadcast_arrays(omega, *node))), 1e12)
        heights = log_likelihood(np, sums, errors.n_scored, best_eta(sums, errors.n_scored))
        heights -= ((omega - centre) / sd) ** 2 / 2
        weights = np.exp(heights - heights.max(axis=0))
        crest = np.average(omega, axis=0, weights=weights)
        variance = np.average((omega - crest) ** 2, axis=0, weights=weights)
        width = np.maximum(np.sqrt(variance), spacing / 3)
    height = heights.max(axis=0) + np.log(weights.sum(axis=0) * spacing / width)
    return np.stack([crest, width, height + ((crest - centre) / sd) ** 2 / 2])
