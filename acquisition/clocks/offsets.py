"""From the sending computer's clock to ours, by the offsets that LSL measured."""

from __future__ import annotations

import itertools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pulseprior.signals import Floats

RESET_S = 0.5
"""Clocks drift by microseconds a second. A change of this size is a restart or a sleep."""
_LARGEST_S = 1e11
_SMOOTHED_OVER = 15


def on_our_clock(stamps: Floats, offsets: Floats) -> list[Floats]:
    """The stamps, in one run for each stretch between resets of the sender's clock.

    A row of `offsets` is a time on the sender's clock and what must be added to it to get ours.
    """
    eras = _eras(offsets)
    if not eras:
        return [stamps]
    runs = []
    for era, following in itertools.pairwise(eras):
        count = _count_before_reset(stamps, era[:, 0], following[0, 0])
        runs.append(_corrected(stamps[:count], era))
        stamps = stamps[count:]
    return [*runs, _corrected(stamps, eras[-1])]


def _eras(offsets: Floats) -> list[Floats]:
    offsets = offsets[(np.abs(offsets) < _LARGEST_S).all(axis=1)]
    eras = _split_at_jumps(offsets)
    # A lone offset that agrees with neither neighbour is a faulty reading, not a reset.
    confirmed = [era for era in eras if len(era) > 1]
    return _split_at_jumps(np.concatenate(confirmed)) if confirmed else eras[:1]


def _split_at_jumps(offsets: Floats) -> list[Floats]:
    jumps = np.flatnonzero(np.abs(np.diff(offsets[:, 1])) > RESET_S)
    return np.split(offsets, jumps + 1) if len(offsets) else []


def _count_before_reset(stamps: Floats, measured_at: Floats, next_start: float) -> int:
    if next_start > measured_at[-1]:
        after = stamps > (measured_at[-1] + next_start) / 2
    else:
        went_back = stamps < np.maximum.accumulate(stamps) - (measured_at[-1] - next_start) / 2
        after = went_back | (np.abs(stamps - next_start) < measured_at[0] - stamps)
    return int(after.argmax()) if after.any() else len(stamps)


def _corrected(stamps: Floats, era: Floats) -> Floats:
    """Steady drift, and a running median of what is left: temperature bends the line."""
    at, values = era.T
    half = len(at) // 2
    spans = at[half : 2 * half] - at[:half]
    apart = spans > 1
    slopes = (values[half : 2 * half] - values[:half])[apart] / spans[apart]
    drift = float(np.median(slopes)) if len(slopes) > 1 else 0.0
    rest = np.pad(values - drift * (at - at[0]), _SMOOTHED_OVER // 2, mode="reflect")
    smooth = np.median(sliding_window_view(rest, _SMOOTHED_OVER), axis=1)
    return np.asarray(stamps + drift * (stamps - at[0]) + np.interp(stamps, at, smooth))
