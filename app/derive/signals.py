"""A session's recordings as one channel per role and take, with their delays applied."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pulseprior.acquisition.readers import pick_channel, read_recording
from pulseprior.app.derive.takes import Take, only, read_takes
from pulseprior.errors import UserError
from pulseprior.events import Event, RecordingAdded
from pulseprior.records import Delay, Role
from pulseprior.signals import Channel
from pulseprior.study import Session

Signals = dict[Role, Channel]


def load_signals(session: Session, events: Sequence[Event]) -> dict[int, Signals]:
    return {take.number: _take_signals(session, take) for take in read_takes(events)}


def _take_signals(session: Session, take: Take) -> Signals:
    parts: dict[Role, list[Channel]] = {}
    for added in only(RecordingAdded, take.events):
        recording = read_recording(session.raw / added.file, added.rate_hz)
        for role, reference in added.channels.items():
            try:
                parts.setdefault(role, []).append(pick_channel(recording, reference))
            except UserError:
                # The stream sent nothing while this part was recorded. Verdicts will say so.
                continue
    delays = take.delays
    return {
        role: _joined(found).shifted(
            -delays.signal.seconds - delays.filters.get(role, Delay()).seconds
        )
        for role, found in parts.items()
        if found
    }


def _joined(parts: list[Channel]) -> Channel:
    """One channel from the files of a restarted recorder, NaN for the time between them."""
    if len(parts) == 1:
        return parts[0]
    samples, knot_index, knot_time_s = [], [], []
    length, end_s = 0, parts[0].start_s
    for whole in parts:
        part = whole.between(end_s, whole.end_s)
        if not len(part.samples):
            continue
        lost = max(1, round((part.start_s - end_s) * part.rate_hz)) if length else 0
        last = len(part.samples) - 1
        knots = np.unique(np.clip([0, *part.knot_index, last], 0, last))
        samples += [np.full(lost, np.nan, part.samples.dtype), part.samples]
        knot_index.append(knots + length + lost)
        knot_time_s.append(part.time_at(knots))
        length, end_s = length + lost + len(part.samples), part.end_s
    return replace(
        parts[0],
        samples=np.concatenate(samples),
        knot_index=np.concatenate(knot_index),
        knot_time_s=np.concatenate(knot_time_s),
    )
