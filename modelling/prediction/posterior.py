"""What can be said around an optimum: intervals, the evidence, and whether to believe them."""

from __future__ import annotations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pulseprior.modelling.integrate import integrated_log_evidence
from pulseprior.modelling.optimise import Indices, Objective, Quadratic, apart, bounds, expand
from pulseprior.modelling.parameters import Z_95, Parameter
from pulseprior.signals import Floats

PROBE_STEP = 0.05
MOST_DEPARTURE = 2.0
NEAR_PRIOR_SD_SHARE = 0.8


def describe_optima(
    objective: Objective, series: Indices, optima: Floats, parameters: tuple[Parameter, ...]
) -> pd.DataFrame:
    """A row for each series, with `stable` and each estimate column."""
    lower, upper = bounds(parameters)
    means, sds = np.array([(p.prior_mean, p.prior_sd) for p in parameters]).T
    top = expand(objective, series, optima)
    held = (optima <= lower) | (optima >= upper)
    curvature = apart(top.curvature, held)
    stable = (np.linalg.eigvalsh(curvature)[:, 0] > 0) & _is_smooth(objective, series, top)
    curvature[~stable] = np.eye(len(parameters))
    sd = np.sqrt(np.linalg.inv(curvature).diagonal(axis1=1, axis2=2))
    reach = np.where(held, _reach_from_bound(top, sds), Z_95 * sd)
    reach[~stable] = np.nan
    near_prior = (reach > NEAR_PRIOR_SD_SHARE * Z_95 * sds) & (np.abs(optima - means) < sds)

    columns: dict[str, object] = {"stable": stable}
    for i, parameter in enumerate(parameters):
        columns[parameter.name] = optima[:, i]
        columns[f"{parameter.name}_low"] = np.maximum(optima[:, i] - reach[:, i], lower[i])
        columns[f"{parameter.name}_high"] = np.minimum(optima[:, i] + reach[:, i], upper[i])
    columns["log_joint"] = objective(series, optima[:, None])[:, 0]
    with np.errstate(invalid="ignore"):
        evidence = np.where(stable, top.log_evidence(), np.nan)
    for i in np.flatnonzero(stable & held.any(axis=1)).tolist():
        evidence[i] = integrated_log_evidence(
            objective, series[i], optima[i], reach[i] / Z_95, parameters
        )
    columns["log_evidence"] = evidence
    columns["at_bound"] = _names(parameters, held)
    columns["near_prior"] = _names(parameters, near_prior)
    return pd.DataFrame(columns, index=series)


def _is_smooth(objective: Objective, series: Indices, top: Quadratic) -> NDArray[np.bool_]:
    """Whether a small step along each axis lands near the quadratic. On a spike it does not."""
    axes = np.eye(top.point.shape[1]) * PROBE_STEP
    found = objective(series, top.point[:, None] + np.vstack([axes, -axes]))
    rise = top.slope * PROBE_STEP
    level = top.value[:, None] - top.curvature.diagonal(axis1=1, axis2=2) * PROBE_STEP**2 / 2
    with np.errstate(invalid="ignore"):
        departure = np.abs(found - np.hstack([level + rise, level - rise]))
    return np.asarray((departure <= MOST_DEPARTURE).all(axis=1))


def _reach_from_bound(top: Quadratic, prior_sds: Floats) -> Floats:
    """How far inside the log joint has fallen by as much as at the end of a 95% interval."""
    slope = np.abs(top.slope)
    bend = np.maximum(top.curvature.diagonal(axis1=1, axis2=2), prior_sds**-2)
    return np.asarray((np.sqrt(slope**2 + bend * Z_95**2) - slope) / bend)


def _names(parameters: tuple[Parameter, ...], chosen: NDArray[np.bool_]) -> list[str]:
    names = np.array([p.name for p in parameters])
    return [", ".join(names[row]) for row in chosen]
