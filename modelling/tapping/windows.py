"""The windows before and after each pulse, which are what the tapping models see."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from pulseprior.modelling.tapping.block import Spans, TappingBlock
from pulseprior.signals import Floats

SHIFTS = 199
GOLDEN_RATIO = (1 + 5**0.5) / 2


def pulse_windows(block: TappingBlock, delay_s: float) -> Spans:
    return Spans.joined(*window_times(block, delay_s), block.taps)


def window_times(block: TappingBlock, delay_s: float) -> tuple[Floats, Floats]:
    """Starts and ends: before, after, before... Each reaches halfway to the neighbouring pulse.

    A pulse is left out whole if bad signal touches its windows, or the beats that place them.
    """
    pulses = block.beats + delay_s
    midpoints = (pulses[:-1] + pulses[1:]) / 2
    opens, pulse, closes = midpoints[:-1], pulses[1:-1], midpoints[1:]
    clean = block.clean(block.beats[:-2], np.maximum(block.beats[2:], closes))
    kept = block.inside(opens, closes) & clean
    edges = np.column_stack([opens, pulse, closes])[kept]
    return edges[:, :2].ravel(), edges[:, 1:].ravel()


def tapped(windows: Spans) -> NDArray[np.bool_]:
    """Whether each window holds a tap."""
    return np.isin(np.arange(1, windows.count + 1), np.searchsorted(windows.edges, windows.taps))


def shifted_counts(windows: Spans) -> NDArray[np.intp]:
    """How many before and after windows hold a tap [shift, 2], with the taps moved round the block.

    Multiples of the golden ratio cover the block evenly and keep step with no heart rate.
    """
    shifts = np.sort(np.arange(1, SHIFTS + 1) * GOLDEN_RATIO % 1)[:, None] * windows.duration_s
    twice = np.concatenate([windows.edges[1:], windows.edges[1:] + windows.duration_s])
    window = np.searchsorted(twice, windows.taps + shifts)
    first_in_window = np.diff(window, axis=1, prepend=window[:, -1:] - windows.count) != 0
    n_after = (first_in_window & (window & 1 == 1)).sum(axis=1)
    return np.column_stack([first_in_window.sum(axis=1) - n_after, n_after])
