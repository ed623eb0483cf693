"""Pooled trajectories: beliefs trial by trial, averaged over the posterior."""

from __future__ import annotations

import numpy as np
import pandas as pd

from pulseprior.modelling.prediction.beliefs import run_learner, trajectory_means
from pulseprior.modelling.prediction.learners.hgf import HGF
from pulseprior.modelling.prediction.packing import Packed
from pulseprior.modelling.sampler.hierarchy import NAMES
from pulseprior.modelling.sampler.history import Draws

DRAWS_PER_CHAIN = 25
BELIEFS = ("learning_rate", "mu_v", "mu_alpha", "mu_beta")


def pooled_paths(draws: Draws, packed: Packed) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Posterior means and SDs with a row for each outcome, and each session's trajectory means.

    The filter is run at each draw, because the mean of a curved posterior may lie outside it.
    """
    chosen = np.linspace(0, draws.sessions.shape[1] - 1, DRAWS_PER_CHAIN).astype(int)
    points = draws.sessions[:, chosen].reshape(-1, len(NAMES), len(packed.keys))
    filled = np.arange(len(packed.outcome)) < packed.length[:, None]
    moments, means = np.zeros((2, len(BELIEFS), filled.sum())), []
    for point in points.astype(float):
        paths = run_learner(HGF, HGF.values(point[: len(HGF.free)]), packed)
        beliefs = np.array([paths[name].T[filled] for name in BELIEFS])
        moments += np.array([beliefs, beliefs**2]) / len(points)
        means.append(trajectory_means(paths, packed))
    sds = np.sqrt((moments[1] - moments[0] ** 2).clip(0))
    columns = [*BELIEFS, *(f"{name}_sd" for name in BELIEFS)]
    table = pd.DataFrame(np.vstack([moments[0], sds]).T, columns=columns)
    return table, pd.concat(means).groupby(level=0).mean()
