"""Where an ECG shows no heartbeat, or none that can be trusted, and why."""

from __future__ import annotations

import numpy as np

from pulseprior.acquisition.beats.complexes import Complexes
from pulseprior.acquisition.beats.heartbeats import FLAT, LOST, NO_HEARTBEAT, NOISY
from pulseprior.acquisition.beats.series import Mask, neighbourhoods, runs, touches
from pulseprior.acquisition.beats.trace import Trace
from pulseprior.signals import BadStretch

LONGEST_PAUSE_S = 3.0
BEAT_MARGIN_S = 0.1


def among_heartbeats(found: Complexes) -> Complexes:
    """Keep the stretches in which complexes stand out from the noise and resemble each other.

    Noise does either by chance, now and then. So a stretch must hold a run of clear beats, and
    reaches as far from it as enough of the complexes are plausible.
    """
    keep = np.zeros(len(found.time_s), dtype=bool)
    if len(keep) < 2:
        return found[keep]
    likeness = found.likeness.max(axis=1)
    plausible = (found.contrast > 4.5) & (likeness > 0.85)
    clear = _common((found.contrast > 6) & (likeness > 0.92), reach=4, share=0.55)
    for first, last in runs(_common(plausible, reach=5, share=0.4)):
        ends = first + np.flatnonzero(plausible[first:last])
        if len(ends) and clear[first:last].any():
            keep[ends[0] if first else 0 : ends[-1] + 1 if last < len(keep) else last] = True
    return found[keep]


def bad_stretches(trace: Trace, beats: Complexes) -> list[BadStretch]:
    """In seconds from the first sample. They may overlap."""
    edges_s = np.concatenate([[0], beats.time_s, [trace.duration_s]])
    starts_s, ends_s = edges_s[:-1] + BEAT_MARGIN_S, edges_s[1:] - BEAT_MARGIN_S
    starts_s[0], ends_s[-1] = 0, trace.duration_s
    silent = np.column_stack([starts_s, ends_s])[np.diff(edges_s) > LONGEST_PAUSE_S]

    odd = beats.likeness.max(axis=1) < 0.9
    doubtful = (beats.contrast < 6) | (odd & (beats.contrast < 15))
    troubled = runs(_common(doubtful, reach=2, share=0.4))
    noisy = np.column_stack([starts_s[troubled[:, 0]], ends_s[troubled[:, 1]]])

    blind = np.vstack([trace.lost, trace.flat])
    kinds = ((trace.lost, LOST), (trace.flat, FLAT), (noisy, NOISY))
    return [BadStretch(a, b, reason) for spans, reason in kinds for a, b in spans.tolist()] + [
        BadStretch(a, b, why_no_beats(trace, a, b) if explained else NO_HEARTBEAT)
        for (a, b), explained in zip(silent.tolist(), touches(*silent.T, blind), strict=True)
    ]


def why_no_beats(trace: Trace, start_s: float, end_s: float) -> str:
    for spans, reason in ((trace.lost, LOST), (trace.flat, FLAT)):
        if np.diff(spans.clip(start_s, end_s)).sum() > (end_s - start_s) / 2:
            return reason
    return NO_HEARTBEAT


def _common(flags: Mask, reach: int, share: float) -> Mask:
    """Where at least `share` of the neighbouring flags are set."""
    return np.asarray(neighbourhoods(flags, reach).mean(axis=1) >= share)
