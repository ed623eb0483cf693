"""True sample times from raw stamps: late bursts are smoothed over, and losses never are."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from pulseprior.acquisition.clocks.envelope import Envelope, Indexes, lower_envelope
from pulseprior.signals import Channel, Floats

SHORTEST_LOSS_S = 0.035
_LONGEST_KNOT_GAP_S = 30.0


@dataclass(frozen=True, eq=False)
class Stretch:
    """Received samples `first` to `end` with none lost among them. Knots count from `first`."""

    first: int
    end: int
    knot_index: Floats
    knot_time_s: Floats


@dataclass(frozen=True)
class ClockFit:
    """Samples in no stretch could lie on either side of a loss, so their time is unknown."""

    rate_hz: float
    stretches: tuple[Stretch, ...]
    shortest_loss_s: float
    """Smaller steps than this cannot be told from this stream's jitter."""

    def parts(self, name: str, values: NDArray[np.floating]) -> list[Channel]:
        return [
            Channel(name, values[s.first : s.end], self.rate_hz, s.knot_index, s.knot_time_s)
            for s in self.stretches
        ]


def fit_clock(stamps: Floats, nominal_hz: float) -> ClockFit | None:
    """Fit the stamps of one unbroken connection. None if they are too few to give a rate."""
    enough = len(stamps) > (0 if nominal_hz > 0 else 1)
    envelope = lower_envelope(stamps, nominal_hz) if enough else None
    if envelope is None:
        return None
    threshold_s = max(SHORTEST_LOSS_S, 0.75 * envelope.period_s, 2 * envelope.noise_s)
    edges = [0]
    for before, after in _steps(envelope, threshold_s):
        edges += _either_side(envelope, stamps, before, after, nominal_hz)
    bounds = zip(edges[::2], [*edges[1::2], len(stamps)], strict=True)
    stretches = [_stretch(envelope, stamps, first, end) for first, end in bounds if end > first]
    fit = ClockFit(1 / envelope.period_s, tuple(stretches), threshold_s)
    # Knots are the best stamps of all, so far apart they give a better rate than the envelope.
    samples = sum(np.ptp(s.knot_index) for s in stretches)
    seconds = sum(np.ptp(s.knot_time_s) for s in stretches)
    long_enough = seconds > max(200 * envelope.noise_s, 2.0) * len(stretches)
    return replace(fit, rate_hz=float(samples / seconds)) if long_enough else fit


def _steps(envelope: Envelope, threshold_s: float) -> list[tuple[int, int]]:
    """The last anchor before, and the first after, each lasting change of level."""
    level = envelope.lateness_s[envelope.anchors]
    stepped = np.abs(np.diff(level)) > threshold_s
    # The window that holds a loss may sit between the two levels and so halve the step.
    halved = (np.abs(level[2:] - level[:-2]) > threshold_s) & ~stepped[1:] & ~stepped[:-1]
    stepped[1:] |= halved
    stepped[:-1] |= halved
    changes = np.flatnonzero(np.diff(stepped, prepend=False, append=False))
    return [(int(a), int(b)) for a, b in envelope.anchors[changes].reshape(-1, 2)]


def _either_side(
    envelope: Envelope, stamps: Floats, before: int, after: int, nominal_hz: float
) -> tuple[int, int]:
    """The end of the samples surely before a step, and the first that is surely after it."""
    lateness = envelope.lateness_s[before : after + 1]
    old, new = lateness[0], lateness[-1]
    margin_s = min(envelope.noise_s + 0.01, max(abs(new - old), SHORTEST_LOSS_S) / 3)
    end = 1 + int(np.flatnonzero(np.abs(lateness[:-1] - old) <= margin_s)[-1])
    below = np.flatnonzero(lateness[end:] < new - margin_s)
    start = end + (int(below[-1]) + 1 if len(below) else 0)
    first = before + start + int(np.argmax(lateness[start:] <= new + margin_s))
    return before + end, first + _backdated_after(stamps, first, nominal_hz)


def _backdated_after(stamps: Floats, first: int, nominal_hz: float) -> int:
    """How many samples LSL dated back from the last of their chunk, which may hold the loss."""
    if nominal_hz <= 0:
        return 0
    waits = np.diff(stamps[first : first + round(2 * nominal_hz)])
    own_stamp = np.abs(waits - 1 / nominal_hz) > 1e-8 + 4 * np.spacing(abs(stamps[first]))
    return int(own_stamp.argmax()) if own_stamp.any() else 0


def _stretch(envelope: Envelope, stamps: Floats, first: int, end: int) -> Stretch:
    anchors = envelope.anchors[slice(*np.searchsorted(envelope.anchors, [first, end]))]
    if not len(anchors):
        anchors = np.array([first + envelope.lateness_s[first:end].argmin()])
    gap = min(20 * envelope.window_s, _LONGEST_KNOT_GAP_S) / envelope.period_s
    groups = (anchors - first) * max(int((end - first) / gap), 1) // (end - first)
    knots = _lowest_by_group(anchors, envelope.lateness_s[anchors], groups)
    times = stamps[knots]
    rising = np.diff(np.maximum.accumulate(times), prepend=-np.inf) > 0
    return Stretch(first, end, (knots[rising] - first).astype(np.float64), times[rising])


def _lowest_by_group(anchors: Indexes, level: Floats, groups: Indexes) -> Indexes:
    order = np.lexsort((level, groups))
    return anchors[order[np.flatnonzero(np.diff(groups, prepend=-1))]]
