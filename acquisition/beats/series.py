"""Operations on evenly sampled series. NumPy alone: scipy.signal takes a second to import."""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from pulseprior.signals import Floats

Values = NDArray[np.floating]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


def filtered(values: Values, kernel: Values, step: int = 1) -> Values:
    """Every `step`-th value of the correlation with a kernel, where the two overlap in full.

    The series is folded into rows and multiplied by a banded matrix, which is several times
    faster than np.convolve.
    """
    count = (len(values) - len(kernel)) // step + 1
    per_row = max(16, -(-len(kernel) // step))
    width = per_row * step
    band = np.zeros((2 * width, per_row), values.dtype)
    columns = np.arange(per_row)
    band[np.arange(len(kernel))[:, None] + step * columns, columns] = kernel[:, None]
    whole = max(len(values) // width - 1, 0)
    rows = values[: (whole + 1) * width].reshape(-1, width) if whole else band[:0].reshape(0, width)
    body = rows[:-1] @ band[:width]
    body += rows[1:] @ band[width:]
    rest = values[whole * width :]
    tail = np.correlate(rest, kernel.astype(values.dtype))[::step]
    return np.concatenate([body.ravel(), tail])[:count]


def smoothed(values: Values, sd_samples: float) -> Values:
    """A Gaussian blur, which delays nothing."""
    reach = int(4 * sd_samples) + 1
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sd_samples) ** 2)
    return filtered(np.pad(values, reach, mode="edge"), kernel / kernel.sum())


def windows(values: Values, centres: Indices, reach: int) -> Values:
    """A row of values around each centre. A row that would pass an end is moved inside."""
    view = sliding_window_view(values, 2 * reach + 1)
    return view[np.clip(centres - reach, 0, len(view) - 1)]


def neighbourhoods(values: Values | Mask, reach: int) -> Values:
    """A row of neighbours for each value. Near an end, it is the nearest whole row."""
    view = sliding_window_view(values, min(2 * reach + 1, len(values)))
    return np.asarray(view[np.clip(np.arange(len(values)) - reach, 0, len(view) - 1)])


def running_quantile(values: Values, reach: int, share: float = 0.5) -> Values:
    rows = np.sort(neighbourhoods(values, reach), axis=1)
    return rows[:, int(share * (rows.shape[1] - 1) + 0.5)]


def local_maxima(values: Values) -> Indices:
    return 1 + np.flatnonzero((values[1:-1] > values[:-2]) & (values[1:-1] >= values[2:]))


def tallest(time_s: Floats, height: Values, within_s: float, share: float = 1.0) -> Mask:
    """The peaks that reach `share` of the height of every other one nearby."""
    keep = np.ones(len(time_s), dtype=bool)
    for apart in range(1, len(time_s)):
        far = time_s[apart:] - time_s[:-apart] >= within_s
        if far.all():
            break
        keep[:-apart] &= far | (height[:-apart] >= share * height[apart:])
        keep[apart:] &= far | (height[apart:] > share * height[:-apart])
    return keep


def vertex(before: Values, at: Values, after: Values) -> Floats:
    """How far from the middle of three values their parabola peaks, in samples."""
    bend = np.asarray(2 * at - before - after, dtype=np.float64)
    offset = np.divide(after - before, 2 * bend, out=np.zeros_like(bend), where=bend > 0)
    return np.asarray(np.clip(offset, -0.5, 0.5))


def runs(mask: Mask) -> Indices:
    """A row of [first, past the last) for each run of True."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def touches(starts: Values, ends: Values, spans: Values) -> Mask:
    """Whether each interval overlaps any of the (start, end) rows of `spans`."""
    begun = np.searchsorted(np.sort(spans[:, 0]), ends, side="left")
    over = np.searchsorted(np.sort(spans[:, 1]), starts, side="right")
    return np.asarray(begun > over)


def bridged(values: Values, missing: Mask) -> Values:
    """A copy with straight lines across the missing values, so that filters can run."""
    gaps = runs(missing)
    rims = np.unique(np.concatenate([gaps[:, 0] - 1, gaps[:, 1]]))
    rims = rims[(rims >= 0) & (rims < len(values))]
    whole = values.copy()
    whole[missing] = np.interp(np.flatnonzero(missing), rims, values[rims]) if len(rims) else 0
    return whole
