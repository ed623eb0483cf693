"""A text recording's column of times, turned into a sample clock that shows lost rows."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from pulseprior.acquisition.clocks.fit import fit_clock
from pulseprior.acquisition.clocks.joining import join_channels
from pulseprior.acquisition.readers import limits
from pulseprior.acquisition.readers.columns import Layout, row_of_sample
from pulseprior.errors import UserError
from pulseprior.signals import Channel, Floats
from pulseprior.tables import name_key

UNSTATED = 0.0
_UNITS_S = {
    "s|secs?|seconds?": 1.0,
    "ms|msecs?|millisecs?|milliseconds?": 1e-3,
    "us|μs|microsecs?|microseconds?": 1e-6,
    "ns|nanoseconds?": 1e-9,
    "mins?|minutes?": 60.0,
}
_TIME = r"(?:elapsed|lsl|unix|sensor)?(?:timestamps?|times?|t|onset)"
_PLAUSIBLE_STEP_S = (1e-4, 0.05)
_MOST_LOST_PER_ROW = 10


def time_unit_s(title: str) -> float | None:
    """Seconds in a time column's unit, UNSTATED if it names none, and None for other columns."""
    key = name_key(title)
    if re.fullmatch(_TIME, key):
        return UNSTATED
    return next(
        (s for unit, s in _UNITS_S.items() if re.fullmatch(f"({_TIME})?({unit})", key)), None
    )


@dataclass(frozen=True)
class TimeColumn:
    path: Path
    layout: Layout
    title: str
    cells: pd.Series

    def fit(self, rate_hz: float | None) -> Channel | None:
        """A channel whose samples are row positions, NaN where rows were lost.

        None if the column does not tell the time.
        """
        times = self._values()
        if times is None:
            return None
        self._refuse(np.isnan(times), "has no time. Fill it in, or delete the row.")
        steps = np.diff(times, prepend=times[0])
        if times[-1] <= times[0]:
            self._refuse(steps < 0, "goes back in time. Keep one recording in a file, in order.")
            return None
        stride = min(1000, max(1, len(times) // 20))
        step = float(np.median(np.diff(times[::stride]))) / stride
        unit_s = time_unit_s(self.title) or self._unit_s(step, rate_hz)
        if not unit_s or step <= 0:
            return None
        step_s = step * unit_s
        if unit_s != 1:
            times, steps = times * unit_s, steps * unit_s
        limits.require_rate(self.path, 1 / step_s)
        self._refuse(steps < -1, "goes back in time. Keep one recording in a file, in order.")
        n_samples = (times[-1] - times[0]) / step_s
        if n_samples > min(_MOST_LOST_PER_ROW * len(times), limits.MAX_SAMPLES / self.layout.width):
            self._refuse(
                steps == steps.max(), "jumps far ahead in time. Correct it, or split there."
            )
        return _on_grid(times, steps) or _rounded(times, steps) or _stamped(times)

    def _values(self) -> Floats | None:
        if self.cells.dtype.kind == "f":
            return np.asarray(self.cells)
        stamps = pd.to_datetime(
            self.cells.astype(object), format="ISO8601", errors="coerce", utc=True
        )
        if stamps.isna().all():
            return None
        return np.asarray((stamps - stamps.min()).dt.total_seconds())

    def _unit_s(self, step: float, rate_hz: float | None) -> float | None:
        """Without a unit, steps of 1 may be milliseconds or a count. Only seconds are evident."""
        if _PLAUSIBLE_STEP_S[0] <= step <= _PLAUSIBLE_STEP_S[1]:
            return 1.0
        if rate_hz is None:
            return None
        units = [*_UNITS_S.values(), 1 / rate_hz]
        return next((unit for unit in units if abs(step * unit * rate_hz - 1) < 0.01), 1.0)

    def _refuse(self, wrong: np.ndarray, problem: str) -> None:
        if wrong.any():
            row = row_of_sample(self.path, self.layout, self.cells.index[np.argmax(wrong)])
            raise UserError(f"{self.path}, row {row}: it {problem}")


def _on_grid(times: Floats, steps: Floats) -> Channel | None:
    """Times that were computed from a count of samples place every row exactly."""
    typical_s = float(np.median(steps[1:]))
    if typical_s <= 0:
        return None
    strides = np.rint(steps / typical_s)
    # Rounding to whole milliseconds also leaves a grid, with a hole every few rows.
    if strides[1:].min() < 1 or np.count_nonzero(strides > 1) > len(times) / 100 + 1:
        return None
    return _on_line(times, np.cumsum(strides), tolerance_s=typical_s / 4)


def _rounded(times: Floats, steps: Floats) -> Channel | None:
    """Times that were printed with too few digits scatter on both sides of a straight line."""
    last_digit_s = 10 ** np.floor(np.log10(steps[steps > 0][-1000:].min()) + 1e-6)
    return _on_line(times, np.arange(len(times), dtype=np.float64), 0.6 * last_digit_s)


def _on_line(times: Floats, places: Floats, tolerance_s: float) -> Channel | None:
    centred, misfit = places - places.mean(), times - times[0]
    step_s = float(centred @ misfit / (centred @ centred))
    misfit -= np.multiply(places, step_s, out=centred)
    offset_s = float(misfit.mean())
    if max(misfit.max() - offset_s, offset_s - misfit.min()) > tolerance_s:
        return None
    rows, start_s = places, float(times[0]) + offset_s
    if places[-1] >= len(times):
        rows = np.full(int(places[-1]) + 1, np.nan)
        rows[places.astype(np.intp)] = np.arange(len(times))
    return Channel.steady("", rows, float(f"{1 / step_s:.10g}"), round(start_s, 9))


def _stamped(times: Floats) -> Channel | None:
    """Times of arrival, with their jitter and bursts, are fitted as those of a live stream are."""
    fit = fit_clock(times, nominal_hz=0)
    rows = np.arange(len(times), dtype=np.float64)
    return join_channels(fit.parts("", rows)) if fit and fit.stretches else None
