"""Where an ECG shows no heartbeat, or none that can be trusted, and why."""

from __future__ import annotations

import numpy as np

from pulseprior.acquisition.beats.complexes import Complexes
from pulseprior.acquisition.beats.heartbeats import FLAT, LOST, NO_HEARTBEAT, NOISY
from pulseprior.acquisition.beats.series import running_quantile, runs
from pulseprior.acquisition.beats.shapes import Shape
from pulseprior.acquisition.beats.trace import Trace
from pulseprior.signals import BadStretch

LONGEST_PAUSE_S = 3.0


def screen(
    trace: Trace, found: Complexes, shapes: list[Shape]
) -> tuple[Complexes, list[BadStretch]]:
    """The complexes that are heartbeats, and the bad stretches."""
    if len(found.time_s) < 2:
        return found[np.arange(0)], []
    found = found[running_quantile(found.contrast, 7) > 4.5]
    bad = [BadStretch(a, b, LOST) for a, b in trace.lost.tolist()]
    bad += [BadStretch(a, b, FLAT) for a, b in trace.flat.tolist()]
    edges_s = np.concatenate([[0], found.time_s, [trace.duration_s]])
    for first, last in runs(np.diff(edges_s) > LONGEST_PAUSE_S):
        bad.append(BadStretch(edges_s[first], edges_s[last], NO_HEARTBEAT))
    if len(found.time_s):
        for first, last in runs(running_quantile(found.contrast, 2) < 6):
            bad.append(BadStretch(edges_s[first], edges_s[last + 1], NOISY))
    return found, bad


def why_no_beats(trace: Trace) -> str:
    for spans, reason in ((trace.lost, LOST), (trace.flat, FLAT)):
        if np.diff(spans).sum() > trace.duration_s / 2:
            return reason
    return NO_HEARTBEAT
