"""A model's free parameter, with its Gaussian prior and its bounds."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pulseprior.signals import Floats

Z_95 = 1.959963984540054


@dataclass(frozen=True)
class Parameter:
    name: str
    prior_mean: float
    prior_variance: float
    lower: float = -math.inf
    upper: float = math.inf

    @property
    def prior_sd(self) -> float:
        return math.sqrt(self.prior_variance)

    def log_prior(self, value: Floats) -> Floats:
        """The Gaussian density, not renormalised for the bounds."""
        distance = (value - self.prior_mean) ** 2 / self.prior_variance
        return -0.5 * (distance + math.log(2 * math.pi * self.prior_variance))


def log_prior(parameters: Sequence[Parameter], points: Floats) -> Floats:
    """Of points whose last axis runs over the parameters."""
    terms = (parameter.log_prior(points[..., i]) for i, parameter in enumerate(parameters))
    return sum(terms, np.zeros(points.shape[:-1]))
