"""Where the survey's nodes lie. A place runs from 0 at an axis's first node to 1 at its last."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pulseprior.modelling.prediction.learner import Array
from pulseprior.modelling.sampler.hierarchy import LOG_THETA, OMEGA_ALPHA, PARAMETERS
from pulseprior.signals import Floats


@dataclass(frozen=True)
class SlowAxis:
    """From minus infinity to the bound, with few nodes below `floor`, where all is level."""

    n_nodes: int
    floor: float
    top: float

    @property
    def span(self) -> float:
        return float(np.logaddexp(self.top - self.floor, 0))

    @property
    def nodes(self) -> Floats:
        return self.value(np.linspace(1e-30, 1, self.n_nodes))

    def value(self, place: Floats) -> Floats:
        return np.asarray(self.floor + np.log(np.expm1(place * self.span)))

    def place(self, value: Array) -> Array:
        xp = value.__array_namespace__()
        return xp.log(1 + xp.exp(value - self.floor)) / self.span

    def slope(self, value: Floats) -> Floats:
        """Of the place."""
        return np.asarray(1 / (1 + np.exp(self.floor - value)) / self.span)


@dataclass(frozen=True)
class OmegaAxis:
    """Offsets from a session's centre, with the nodes closest around it."""

    n_nodes: int
    reach: float
    bend: float

    @property
    def nodes(self) -> Floats:
        return self.value(np.linspace(0, 1, self.n_nodes))

    def value(self, place: Floats) -> Floats:
        return np.asarray(self.reach * np.sinh((2 * place - 1) * self.bend) / np.sinh(self.bend))

    def place(self, value: Array) -> Array:
        bent = value.__array_namespace__().asinh(value * np.sinh(self.bend) / self.reach)
        return (bent / self.bend + 1) / 2


SLOW_AXES = (
    SlowAxis(15, -8.0, PARAMETERS[LOG_THETA].upper),
    SlowAxis(17, -9.0, PARAMETERS[OMEGA_ALPHA].upper),
)
# The spacing in omega is what limits the survey's accuracy.
OMEGA_AXIS = OmegaAxis(40, reach=6.0, bend=1.6)
