"""What can be said around an optimum: intervals, the evidence, and whether to believe them."""

from __future__ import annotations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pulseprior.modelling.integrate import integrate
from pulseprior.modelling.optimise import Indices, Objective, Quadratic, apart, bounds, expand
from pulseprior.modelling.parameters import Z_95, Parameter
from pulseprior.signals import Floats

PROBE_STEP = 0.05
MOST_DEPARTURE = 2.0
NEAR_PRIOR_WIDTH_SHARE = 0.8


class Peaks:
    """The optimum of each series, and the shape of the log joint around it."""

    def __init__(
        self,
        objective: Objective,
        series: Indices,
        optima: Floats,
        parameters: tuple[Parameter, ...],
    ) -> None:
        self._objective, self._series, self._parameters = objective, series, parameters
        self._top = top = expand(objective, series, optima)
        self._prior_sds = np.array([p.prior_sd for p in parameters])
        lower, upper = bounds(parameters)
        self._held = (optima <= lower) | (optima >= upper)
        curvature = apart(top.curvature, self._held)
        smooth = _is_smooth(objective, series, top, lower, upper)
        self._stable = smooth & (np.linalg.eigvalsh(curvature)[:, 0] > 0)
        curvature[~self._stable] = np.eye(len(parameters))
        sds = np.sqrt(np.linalg.inv(curvature).diagonal(axis1=1, axis2=2))
        self._sds = np.where(self._held, _reach_from_bound(top, self._prior_sds) / Z_95, sds)

    def log_evidence(self) -> pd.Series:
        """Laplace's approximation; an integral on a bound; NaN on a spike."""
        evidence = np.where(self._stable, self._top.log_evidence(), np.nan)
        on_bound = self._stable & self._held.any(axis=1)
        evidence[on_bound] = self._integrate(on_bound)[0]
        return pd.Series(evidence, self._series)

    def table(self) -> pd.DataFrame:
        """A row for each series, with `stable` and each estimate column."""
        optima, parameters = self._top.point, self._parameters
        low, high = self._intervals()
        wide = high - low > NEAR_PRIOR_WIDTH_SHARE * 2 * Z_95 * self._prior_sds
        central = np.abs(optima - [p.prior_mean for p in parameters]) < self._prior_sds
        columns: dict[str, object] = {"stable": self._stable}
        for name, *values in zip(
            (p.name for p in parameters), optima.T, low.T, high.T, strict=True
        ):
            columns |= zip((name, f"{name}_low", f"{name}_high"), values, strict=True)
        columns["log_joint"] = self._objective(self._series, optima[:, None])[:, 0]
        columns["log_evidence"] = self.log_evidence()
        columns["at_bound"] = _names(parameters, self._held)
        columns["near_prior"] = _names(parameters, wide & central)
        return pd.DataFrame(columns, index=self._series)

    def _intervals(self) -> tuple[Floats, Floats]:
        """The posterior of a log volatility is flat on one side and steep on the other.

        There the quadratic's intervals miss the truth three times too often, so they stand in only
        where integrating fails.
        """
        optima, stable = self._top.point, self._stable
        ends = optima[:, None] + Z_95 * np.stack([-self._sds, self._sds], axis=1)
        integrated = self._integrate(stable)[1]
        ends[stable] = np.where(np.isnan(integrated), ends[stable], integrated)
        ends[~stable] = np.nan
        lower, upper = bounds(self._parameters)
        return np.clip(ends[:, 0], lower, optima), np.clip(ends[:, 1], optima, upper)

    def _integrate(self, chosen: NDArray[np.bool_]) -> tuple[Floats, Floats]:
        modes, sds = self._top.point[chosen], self._sds[chosen]
        return integrate(self._objective, self._series[chosen], modes, sds, self._parameters)


def _is_smooth(
    objective: Objective, series: Indices, top: Quadratic, lower: Floats, upper: Floats
) -> NDArray[np.bool_]:
    """Whether a small step along each axis lands near the quadratic. On a spike it does not."""
    axes = np.eye(top.point.shape[1]) * PROBE_STEP
    probes = top.point[:, None] + np.vstack([axes, -axes])
    past_a_bound = ((probes < lower) | (probes > upper)).any(axis=2)
    found = objective(series, probes)
    rise = top.slope * PROBE_STEP
    level = top.value[:, None] - top.curvature.diagonal(axis1=1, axis2=2) * PROBE_STEP**2 / 2
    with np.errstate(invalid="ignore"):
        departure = np.abs(found - np.hstack([level + rise, level - rise]))
    return np.asarray(((departure <= MOST_DEPARTURE) | past_a_bound).all(axis=1))


def _reach_from_bound(top: Quadratic, prior_sds: Floats) -> Floats:
    """How far inside the log joint has fallen by as much as at the end of a 95% interval."""
    slope = np.abs(top.slope)
    bend = np.maximum(top.curvature.diagonal(axis1=1, axis2=2), prior_sds**-2)
    return np.asarray((np.sqrt(slope**2 + bend * Z_95**2) - slope) / bend)


def _names(parameters: tuple[Parameter, ...], chosen: NDArray[np.bool_]) -> list[str]:
    names = np.array([p.name for p in parameters])
    return [", ".join(names[row]) for row in chosen]
