"""A session's recordings as one channel per role and take, with their delays applied."""

from __future__ import annotations

from collections.abc import Sequence

from pulseprior.acquisition.joining import join_channels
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
        role: join_channels(found).shifted(
            -delays.signal.seconds - delays.filters.get(role, Delay()).seconds
        )
        for role, found in parts.items()
        if found
    }
