"""The QRS shapes that recur in a recording, and the moment of each complex's R peak."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pulseprior.acquisition.beats.series import Indices, Mask, Values, vertex, windows
from pulseprior.acquisition.beats.trace import Trace, mains_hum
from pulseprior.signals import Floats

SHAPE_REACH_S = 0.1
SEARCH_REACH_S = 0.07
BASELINE_REACH_S = 0.15
SLIDE_S = 0.04
SNAP_S = 0.012
ALIKE = 0.9
MATCH = 0.85
MOST_SHAPES = 6
MOST_EXAMPLES = 240
FIRST_WAVE_SHARE = 0.6


@dataclass(frozen=True, eq=False)
class Shape:
    """The mean of complexes that look alike, centred on its R peak."""

    wave: Values
    sign: float
    peak_offset_s: float
    """From the smoothed peak to the true one. Smoothing pulls a peak toward its gentler side."""
    share: float
    slimness: float
    """The share of its height that survives smoothing: next to none for an electrical spike."""


@dataclass(frozen=True, eq=False)
class Match:
    time_s: Floats
    likeness: Values
    """The correlation of each complex (row) with each shape (column)."""


def learn_shapes(trace: Trace, centres: Indices) -> list[Shape]:
    """Group a spread of sure complexes by shape, the commonest first."""
    if not len(centres):
        return []
    spread = np.linspace(0, len(centres) - 1, min(len(centres), MOST_EXAMPLES)).astype(int)
    centres = centres[spread]
    reach = _samples(trace, SHAPE_REACH_S)
    waves = _unit(windows(trace.smooth, _main_peaks(trace, centres)[0], reach))
    alike = waves @ waves.T > ALIKE
    free = np.ones(len(centres), dtype=bool)
    shapes: list[Shape] = []
    while len(shapes) < MOST_SHAPES and free.any():
        typical = np.argmax((alike & free).sum(axis=1) * free)
        likeness, at = _slide(trace, centres, waves[typical][None])
        members = free & (likeness[:, 0] > ALIKE)
        if members.sum() < max(2 + bool(shapes), 0.015 * len(centres)):
            break
        shapes.append(_mean_shape(trace, at[members, 0], members.mean()))
        free &= ~members
        free[typical] = False
    return shapes


def match_shapes(trace: Trace, centres: Indices, shapes: list[Shape]) -> Match:
    """Time each complex by the wave that is R in its shape, or failing a shape, by its own."""
    likeness, at = _slide(trace, centres, np.array([shape.wave for shape in shapes]))
    # The commonest shape that fits is used, so that like beats are all timed alike.
    fits = likeness >= np.maximum(likeness.max(axis=1, keepdims=True) - 0.05, MATCH)
    best = fits.argmax(axis=1)
    peaks = at[np.arange(len(centres)), best]
    signs = np.array([shape.sign for shape in shapes])[best]
    offsets_s = np.array([shape.peak_offset_s for shape in shapes])[best]
    odd: Mask = ~fits.any(axis=1)
    peaks[odd], signs[odd] = _main_peaks(trace, centres[odd])
    offsets_s[odd] = 0
    return Match(_summits_s(trace, peaks, signs) + offsets_s, likeness)


def _main_peaks(trace: Trace, centres: Indices) -> tuple[Indices, Floats]:
    around = windows(trace.smooth, centres, _samples(trace, BASELINE_REACH_S))
    offsets, signs = _main_waves(trace, around)
    return centres + offsets, signs


def _main_waves(trace: Trace, around: Values) -> tuple[Indices, Floats]:
    """The offset and sign of each row's R wave. Which way is up depends on the leads, so it is
    the first of the two opposite extremes, unless that one is much the smaller."""
    middle, reach = around.shape[1] // 2, _samples(trace, SEARCH_REACH_S)
    baseline = np.sort(around, axis=1)[:, middle]
    inner = around[:, middle - reach : middle + reach + 1] - baseline[:, None]
    top, bottom = inner.argmax(axis=1), inner.argmin(axis=1)
    favour = np.where(top < bottom, FIRST_WAVE_SHARE, 1 / FIRST_WAVE_SHARE)
    upward = inner.max(axis=1) > -inner.min(axis=1) * favour
    return np.where(upward, top, bottom) - reach, np.where(upward, 1.0, -1.0)


def _mean_shape(trace: Trace, aligned: Indices, share: float) -> Shape:
    around = windows(trace.smooth, aligned, _samples(trace, BASELINE_REACH_S))
    offset, sign = _main_waves(trace, around.mean(axis=0, keepdims=True))
    peaks = aligned + offset
    wave = _unit(windows(trace.smooth, peaks, _samples(trace, SHAPE_REACH_S))).mean(axis=0)

    summits = (_summits_s(trace, peaks, sign) - trace.raw_origin_s) * trace.raw_rate_hz
    nearest = np.rint(summits).astype(np.intp)
    reach = round(2 * BASELINE_REACH_S * trace.raw_rate_hz)
    time_s = np.arange(-reach, reach + 1) / trace.raw_rate_hz
    sharp = sign * windows(trace.raw, nearest, reach).mean(axis=0)
    sharp -= mains_hum(sharp, time_s, time_s)  # a very steady heart keeps step with the mains
    sharp -= np.median(sharp)
    near = np.abs(time_s) <= SNAP_S + 0.5 / trace.raw_rate_hz
    rounding_s = (summits - nearest).mean() / trace.raw_rate_hz
    peak_s = _crest_s(sharp, time_s, near) - rounding_s
    slimness = np.ptp(around.mean(axis=0)) / (np.ptp(sharp) or 1)
    return Shape(_unit(wave[None])[0], float(sign[0]), peak_s, float(share), float(slimness))


def _crest_s(wave: Floats, time_s: Floats, near: Mask) -> float:
    """The middle of a wave's top, which also serves where clipping has cut the top off."""
    top = np.flatnonzero(near)[wave[near].argmax()]
    if wave[top] < max(wave[top - 1], wave[top + 1]):
        return 0.0
    excess = wave - 0.95 * wave[top]
    below = np.flatnonzero(excess <= 0)
    first = below[below < top].max(initial=0) + 1
    last = below[below > top].min(initial=len(wave))
    if last - first >= 4:
        return float(np.average(time_s[first:last], weights=excess[first:last]))
    return float(time_s[top] + vertex(*wave[top - 1 : top + 2, None])[0] * (time_s[1] - time_s[0]))


def _summits_s(trace: Trace, peaks: Indices, signs: Floats) -> Floats:
    reach = _samples(trace, SNAP_S) + 1
    around = windows(trace.smooth, peaks, reach) * signs[:, None]
    top = 1 + around[:, 1:-1].argmax(axis=1)
    rows = np.arange(len(peaks))
    between = vertex(around[rows, top - 1], around[rows, top], around[rows, top + 1])
    return np.asarray(trace.origin_s + (peaks - reach + top + between) / trace.rate_hz)


def _slide(trace: Trace, centres: Indices, waves: Values) -> tuple[Values, Indices]:
    """The best correlation of each complex with each wave, and where the wave's middle then is."""
    width, slide = waves.shape[1], _samples(trace, SEARCH_REACH_S)
    around = windows(trace.smooth, centres, width // 2 + slide)
    around = around - around[:, [around.shape[1] // 2]]

    def slid(values: Values, kernel: Values) -> Values:
        band = sliding_window_view(np.pad(kernel, 2 * slide), values.shape[1])[::-1]
        return values @ np.ascontiguousarray(band.T, dtype=values.dtype)

    level, slope = _trend(width)
    power = slid(around**2, np.ones(width)) - slid(around, level) ** 2 - slid(around, slope) ** 2
    scale = 1 / np.sqrt(np.maximum(power, 1e-4 * power.max(axis=1, keepdims=True)) + 1e-36)
    likeness = np.empty((len(centres), len(waves)), np.float32)
    at = np.empty(likeness.shape, np.intp)
    for column, wave in enumerate(waves):
        correlation = slid(around, wave) * scale
        best = correlation.argmax(axis=1)
        likeness[:, column] = correlation[np.arange(len(centres)), best]
        at[:, column] = centres + best - slide
    return likeness, at


def _unit(rows: Values) -> Values:
    """Without offset or slope, and of length one."""
    trend = _trend(rows.shape[1]).astype(rows.dtype)
    level = rows - rows @ trend.T @ trend
    return np.asarray(level / (np.linalg.norm(level, axis=1, keepdims=True) + 1e-30))


def _trend(width: int) -> Floats:
    ramp = np.arange(width) - width // 2
    return np.array([np.full(width, width**-0.5), ramp / np.linalg.norm(ramp)])


def _samples(trace: Trace, duration_s: float) -> int:
    return round(duration_s * trace.rate_hz)
