"""Bridging the modes of a cohort's posterior, by umbrella sampling along the SD of log theta.

Either everyone's log theta is low, or a few people's is high and the SD is large. Between lies
a valley that a chain seldom enters. A tilt of the prior fills it. Each state then counts for less
by just that tilt, so the posterior is unchanged, however well or ill the tilt was chosen.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from pulseprior.modelling.sampler.hierarchy import LOG_THETA, NO_TILT, TILT_NODES, Group
from pulseprior.signals import Floats

# In log units below the peak: how far any place is raised, and a valley between two modes.
RAISE, DEEPEST_VALLEY = 2.0, 6.0


@dataclass(eq=False)
class Bridge:
    density: Floats = field(default_factory=lambda: np.zeros(len(TILT_NODES)))
    """Of the untilted posterior at the tilt's nodes, as seen lately."""

    def learn(self, group: Group, rate: float) -> None:
        own = group.of(LOG_THETA)
        seen = (np.exp(-own.log_tilt()) * own.nearness()).sum(axis=0)
        self.density += rate * (seen - self.density)

    @property
    def tilt(self) -> Floats:
        depth = np.log((self.density.max() + 1e-300) / (self.density + 1e-300))
        high = np.flatnonzero(depth < RAISE)
        most = np.full_like(depth, RAISE)
        most[high[0] : high[-1]] = DEEPEST_VALLEY
        tilt = NO_TILT.copy()
        tilt[LOG_THETA] = np.minimum(depth, most)
        return tilt
