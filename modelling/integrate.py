"""The evidence by numerical integration, for an optimum on a bound, where Laplace's form fails."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pulseprior.modelling.optimise import Objective, bounds
from pulseprior.modelling.parameters import Parameter
from pulseprior.signals import Floats

ROUNDS = 3
POINTS = 4096
LEAST_EFFECTIVE_POINTS = 100


def even_points(count: int, size: int) -> Floats:
    """Spread evenly over the unit cube from its centre: multiples of irrational steps, modulo 1."""
    ratio = np.roots([1, *[0] * (size - 1), -1, -1]).real.max()
    return np.asarray((0.5 + np.arange(count)[:, None] * ratio ** -np.arange(1.0, size + 1)) % 1)


def integrated_log_evidence(
    objective: Objective, problem: int, centre: Floats, sds: Floats, parameters: Sequence[Parameter]
) -> float:
    """Importance sampling inside the bounds, or NaN if a few points carry all the weight.

    The proposal has logistic tails, and each round moves it to the last round's mean and spread.
    """
    lower, upper = bounds(parameters)
    unit = even_points(POINTS, len(parameters))
    standard, log_density = np.log(unit / (1 - unit)), np.log(unit * (1 - unit)).sum(axis=1)
    shape = np.diag(sds)
    for _ in range(ROUNDS):
        points = centre + standard @ shape.T
        inside = ((points >= lower) & (points <= upper)).all(axis=1)
        points = points[inside]
        log_weights = objective(np.array([problem]), points[None])[0] - log_density[inside]
        weights = np.exp(log_weights - log_weights.max())
        total = log_weights.max() + np.log(weights.sum() / POINTS) + np.log(shape.diagonal()).sum()
        weights /= weights.sum()
        centre = weights @ points
        spread = (weights * (points - centre).T) @ (points - centre)
        shape = np.linalg.cholesky(0.6 * spread + 0.02 * shape @ shape.T)
    return float(total) if 1 / (weights**2).sum() >= LEAST_EFFECTIVE_POINTS else np.nan
