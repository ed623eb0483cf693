"""Finding sessions whose chains are caught on spikes of the likelihood.

A session can be smooth around its own best fit, and yet be drawn by the cohort's wider prior to
where the filter is chaotic. More time does not help there.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from pulseprior.modelling.cohort.summary import session_table
from pulseprior.modelling.prediction.learners.hgf import HGF
from pulseprior.modelling.prediction.packing import Packed
from pulseprior.modelling.prediction.posterior import MOST_DEPARTURE, PROBE_STEP
from pulseprior.modelling.prediction.search import log_joint
from pulseprior.modelling.sampler.hierarchy import ETA, NAMES, SLOW
from pulseprior.modelling.sampler.history import Draws

PROBES_PER_CHAIN = 8
STUCK_ESS = 40


def caught_on_spikes(draws: Draws, packed: Packed) -> NDArray[np.intp]:
    """Sessions that barely mix, and that some chain mostly finds jagged in the slow parameters."""
    slow = np.flatnonzero(session_table(draws, settled=True)["ess_bulk"] < STUCK_ESS)
    if not len(slow):
        return slow
    probed = draws.sessions[:, :: draws.sessions.shape[1] // PROBES_PER_CHAIN][..., slow]
    points = np.moveaxis(probed, -1, 0).astype(float)
    steps = np.multiply.outer([-1, 0, 1], PROBE_STEP * np.eye(len(NAMES))[SLOW])
    around = (points[..., None, None, :] + steps)[..., :ETA]
    heights = log_joint(HGF, packed)(slow, around.reshape(len(slow), -1, ETA))
    with np.errstate(invalid="ignore"):
        bends = np.diff(heights.reshape(around.shape[:-1]), 2, axis=-2)
    smooth = (np.abs(bends) < MOST_DEPARTURE).all(axis=(-2, -1))
    return np.asarray(slow[(smooth.mean(axis=-1) < 0.5).any(axis=-1)])
