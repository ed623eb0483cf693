"""The lower envelope of a stream's time stamps.

A sample can be stamped late but never before it exists. So true time runs along the stamps that
are least late, and the rest say only how delivery went.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pulseprior.signals import Floats

Indexes = NDArray[np.intp]

_WINDOWS_S = (0.1, 0.4, 1.6, 6.4)
_QUIET_S = 0.005
_CRYSTAL_WANDER = 5e-4
_ANY_WANDER = 0.02
_CATCH_UP_S = 15.0


@dataclass(frozen=True)
class Envelope:
    period_s: float
    lateness_s: Floats
    """Each stamp less its sample's place on an even grid. A loss is a lasting step in this."""
    anchors: Indexes
    """The least late sample of each window, but for windows that came in a late burst."""
    window_s: float
    noise_s: float
    """How far the anchors of neighbouring windows differ by chance."""


def lower_envelope(stamps: Floats, nominal_hz: float) -> Envelope | None:
    """None if the stamps do not advance and there is no nominal rate to go by."""
    period_s, wander = _period(stamps, nominal_hz)
    if not period_s > 0:
        return None
    lateness = _lateness(stamps, period_s)
    choices: list[tuple[float, float, Indexes]] = []
    for window_s in _WINDOWS_S:
        anchors = lowest_of_each(lateness, round(window_s / period_s))
        if choices and len(anchors) < 4:
            break
        # Only falls are counted, since a rise may be a loss.
        falls = np.maximum(-np.diff(lateness[anchors], prepend=lateness[anchors[0]]), 0)
        choices.append((float(np.quantile(falls, 0.95)), window_s, anchors))
        if choices[-1][0] < _QUIET_S and window_s > 2 * _usual_pause(stamps, period_s):
            break
    noise_s, window_s, anchors = choices[-1]
    anchors = _without_early(anchors, lateness, max(4 * noise_s, 4 * _QUIET_S))
    anchors = _without_late(anchors, stamps, lateness, period_s * wander, noise_s)
    return Envelope(period_s, lateness, anchors, window_s, noise_s)


def lowest_of_each(values: Floats, size: int) -> Indexes:
    """Where each window of `size` values is lowest. The last window takes in the remainder."""
    size = max(size, 1)
    last = max(len(values) // size - 1, 0) * size
    whole = values[:last].reshape(-1, size).argmin(axis=1) + np.arange(0, last, size)
    return np.append(whole, last + values[last:].argmin())


def _lateness(stamps: Floats, period_s: float) -> Floats:
    lateness = np.arange(len(stamps), dtype=np.float64)
    lateness *= -period_s
    lateness += stamps
    return lateness


def _usual_pause(stamps: Floats, period_s: float) -> float:
    """The longest wait between stamps in a typical second or so: the length of a burst."""
    size = max(round(1.5 / period_s), 1)
    waits = np.diff(stamps[: 40 * size])
    return float(np.median(waits[lowest_of_each(-waits, size)])) if len(waits) else 0.0


def _period(stamps: Floats, nominal_hz: float) -> tuple[float, float]:
    """The true time between samples, and the share of it by which it wanders."""
    nominal_s = 1 / nominal_hz if nominal_hz > 0 else 0.0
    if nominal_s and len(stamps) * nominal_s < 2:
        return nominal_s, _ANY_WANDER
    lag = max(min(len(stamps) // 8, round(5 / nominal_s) if nominal_s else 2000), 1)
    rough = np.median((stamps[lag:] - stamps[:-lag])[:: max(lag // 16, 1)]) / lag
    if not rough > 0:
        return nominal_s, _ANY_WANDER
    period_s = min(float(rough), nominal_s) if 0.7 < nominal_s / rough < 1.3 else float(rough)
    wander = _ANY_WANDER
    for window_s in (2.0, 8.0):
        lateness = _lateness(stamps, period_s)
        size = max(round(window_s / period_s), 1)
        if len(stamps) < 3 * size:
            break
        anchors = lowest_of_each(lateness, size)
        lateness -= _plain_losses(lateness, period_s)
        spans = np.diff(anchors)
        slopes = (np.diff(lateness[anchors]) / spans)[spans >= size // 2]
        change = float(np.median(slopes))
        wander = _CRYSTAL_WANDER + 2 * (change - float(np.quantile(slopes, 0.1))) / period_s
        period_s += change
    return period_s, min(wander, _ANY_WANDER)


def _plain_losses(lateness: Floats, period_s: float) -> Floats | float:
    """The time lost before each sample, if stamps are so even that any long wait is a loss.

    Without this, a stream that loses something every few seconds would pass for a slow one.
    """
    steps = np.diff(lateness, prepend=lateness[0])
    lost = steps > max(0.03, period_s / 2)
    total_s = float(steps[lost].sum())
    made_up_s = -float(np.minimum(steps + 0.2 * period_s, 0).sum())
    return np.cumsum(steps * lost) if made_up_s < 0.25 * total_s else 0.0


def _without_early(anchors: Indexes, lateness: Floats, margin_s: float) -> Indexes:
    """Drop a faulty stamp that lies far below all that come shortly before and after it."""
    if len(anchors) < 8:
        return anchors
    level = lateness[anchors]
    padded = np.pad(level, 8, constant_values=np.inf)
    around = np.min([padded[k : k + len(level)] for k in range(17) if k != 8], axis=0)
    return anchors.compress(level > around - margin_s)


def _without_late(
    anchors: Indexes, stamps: Floats, lateness: Floats, slack_s: float, noise_s: float
) -> Indexes:
    """Drop anchors that time soon catches up with, allowing `slack_s` of wander a sample."""
    level = lateness[anchors] + slack_s * anchors
    arrived = np.maximum.accumulate(stamps[anchors])
    horizons = np.searchsorted(arrived, arrived + _CATCH_UP_S)
    spans = np.column_stack([np.arange(len(anchors)), horizons]).ravel()
    soon = np.minimum.reduceat(np.append(level, np.inf), spans)[::2]
    return anchors[level <= soon + max(noise_s, 0.001)]
