"""Which bursts in the QRS band are heartbeats: judged by height, shape and rhythm together."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from operator import add

import numpy as np

from pulseprior.acquisition.beats.series import (
    Indices,
    Mask,
    Values,
    local_maxima,
    running_quantile,
    tallest,
    touches,
)
from pulseprior.acquisition.beats.shapes import MATCH, Shape, learn_shapes, match_shapes
from pulseprior.acquisition.beats.trace import Trace
from pulseprior.signals import Floats

SEGMENT_S = 0.5
REFRACTORY_S = 0.2
RIM_S = 0.06
FAINTEST = 0.08
SURE = 0.45
EVEN_ODDS = 0.25
SHAPE_WEIGHT = 2.0
RHYTHM_WEIGHT = 0.8
LOOK_BACK = 10


@dataclass(frozen=True, eq=False)
class Complexes:
    time_s: Floats
    height: Values
    contrast: Values
    """Height over the quiet level around it. Peaks of plain noise reach about 4."""
    likeness: Values
    """Correlation with each recurring shape, one column a shape."""

    def __getitem__(self, which: Mask | Indices) -> Complexes:
        return replace(self, **{f.name: getattr(self, f.name)[which] for f in fields(self)})


def find_complexes(trace: Trace) -> tuple[Complexes, list[Shape]]:
    envelope = trace.envelope()
    peaks = local_maxima(envelope)
    time_s, height = trace.origin_s + 2 * peaks / trace.rate_hz, envelope[peaks]
    usual, quiet = _levels(trace, envelope, time_s)
    blind = np.vstack([trace.lost, trace.flat])
    keep = np.flatnonzero(
        (height > FAINTEST * usual)
        & (np.abs(time_s - trace.duration_s / 2) < trace.duration_s / 2 + RIM_S)
        & ~touches(time_s, time_s, blind)
    )
    keep = keep[tallest(time_s[keep], height[keep], REFRACTORY_S / 2)]
    centres, time_s, height = 2 * peaks[keep], time_s[keep], height[keep]
    relative, contrast = height / usual[keep], height / quiet[keep]

    sure = (relative > SURE) & tallest(time_s, height, 1.5 * REFRACTORY_S)
    shapes = learn_shapes(trace, centres[sure & (contrast > 4)])
    if not shapes:
        return Complexes(time_s, height, contrast, np.zeros((len(centres), 1)))[np.arange(0)], []
    match = match_shapes(trace, centres, shapes)
    found = Complexes(match.time_s, height, contrast, match.likeness)

    likeness = match.likeness.max(axis=1)
    evidence = np.log(np.minimum(relative, 1) / EVEN_ODDS) + SHAPE_WEIGHT * (likeness - MATCH)
    # The rim of a gap or of the recording can be a step, which only its shape gives away.
    rims = np.vstack([blind, [[-np.inf, 0], [trace.duration_s, np.inf]]])
    inside = ~touches(found.time_s - 0.005, found.time_s + 0.005, rims)
    inside &= (likeness > MATCH) | ~touches(time_s - RIM_S, time_s + RIM_S, rims)
    order = np.flatnonzero(inside)
    order = order[np.argsort(found.time_s[order])]
    return found[order[_likeliest(found.time_s[order], evidence[order], time_s[sure])]], shapes


def usual_interval_s(times_s: Floats, reach: int = 5) -> Values:
    """For each interval between beats, the median of those around it."""
    return running_quantile(np.diff(times_s), reach)


def _levels(trace: Trace, envelope: Values, time_s: Floats) -> tuple[Values, Values]:
    """At each time, the height of the beats nearby and of the quiet between them."""
    width = round(SEGMENT_S * trace.rate_hz / 2)
    first = round(-trace.origin_s * trace.rate_hz / 2)
    count = max(int(trace.duration_s * trace.rate_hz / 2 / width), 1)
    segments = np.sort(envelope[first : first + count * width].reshape(count, width), axis=1)
    # Any 1.5 s holds a beat, and a median of those passes over artefacts and pauses.
    usual = running_quantile(running_quantile(segments[:, -1], 1, share=1), 8)
    usual = np.maximum(usual, 0.1 * np.median(usual))
    quiet = running_quantile(segments[:, width // 4], 2)
    at = np.clip(time_s * trace.rate_hz / 2 / width, 0, count - 1).astype(np.intp)
    return usual[at] + 1e-12, quiet[at] + 1e-12


def _likeliest(time_s: Floats, evidence: Values, sure_s: Floats) -> Indices:
    """The path with the most evidence, less the surprise at its intervals (Viterbi)."""
    count = len(time_s)
    if len(sure_s) < 2 or not count:
        return np.flatnonzero(evidence > 0)
    usual_s = np.interp(time_s, sure_s[1:], usual_interval_s(sure_s))
    earlier = np.arange(count)[:, None] - np.arange(1, LOOK_BACK + 1)
    intervals_s = np.where(earlier >= 0, time_s[:, None] - time_s[earlier.clip(0)], np.inf)
    gains = evidence[:, None] - _surprise(intervals_s, usual_s[:, None])
    totals, previous = [0.0] * LOOK_BACK, []
    for index, row in enumerate(gains.tolist()):
        options = list(map(add, row, totals[: -LOOK_BACK - 1 : -1]))
        totals.append(best := max(options))
        previous.append(index - 1 - options.index(best))
    path = [count - LOOK_BACK + int(np.argmax(totals[-LOOK_BACK:]))]
    while path[-1] >= 0:
        path.append(previous[path[-1]])
    return np.array(path[-2::-1], dtype=np.intp)


def _surprise(interval_s: Floats, usual_s: Floats) -> Floats:
    ratio = np.clip(interval_s / usual_s, 0.05, 2.5)
    too_soon = 10 * np.clip((1.4 * REFRACTORY_S - interval_s) / (0.4 * REFRACTORY_S), 0, 1) ** 2
    surprise = RHYTHM_WEIGHT * np.abs(np.log(ratio)) + too_soon
    return np.where(np.isfinite(interval_s), surprise, 0)
