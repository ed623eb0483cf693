"""Keeps the recorder running, raises the signal alarms, and judges each block as it ends."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Self

from pulseprior.acquisition import lsl
from pulseprior.acquisition.beats import (
    LEAD_WINDOW_S,
    Verdict,
    find_heartbeats,
    judge_block,
    lead_problem,
)
from pulseprior.acquisition.beats.heartbeats import NOT_RECORDED
from pulseprior.acquisition.lsl.monitor import KEPT_S, Monitor
from pulseprior.acquisition.lsl.recorder import DiskFailed, Ready, StreamState, record
from pulseprior.acquisition.streamheader import StreamHeader
from pulseprior.app.derive.signals import take_signals
from pulseprior.app.derive.takes import read_takes
from pulseprior.app.live.desk import Desk
from pulseprior.app.live.journal import Journal
from pulseprior.app.live.planning import Sitting
from pulseprior.app.processes import Child
from pulseprior.errors import UserError
from pulseprior.events import BlockStart, Event, RecordingAdded
from pulseprior.study import Session

START_TIMEOUT_S = 60.0
RESTART_PAUSE_S = 1.0
LEAD_CHECK_EVERY_S = 0.5
STUCK_S = 3.0
CONTEXT_S = 5.0
"""ECG from before a block that helps to find its first beats."""


class SignalWatch:
    def __init__(
        self,
        sitting: Sitting,
        take: int,
        monitor: Monitor,
        markers: StreamHeader,
        journal: Journal,
        desk: Desk,
    ) -> None:
        self._sitting, self._take, self._markers = sitting, take, markers
        self._monitor, self._journal, self._desk = monitor, journal, desk
        self._part = 0
        self._stream_subjects: set[str] = set()
        self._size = 0
        self._checked_s = self._started_s = self._grew_s = self._stuck_s = 0.0
        self._recording_since_s: float | None = None
        self._recorder = self._start_recorder()

    def __enter__(self) -> Self:
        try:
            while self._recording_since_s is None and not self._desk.status.stop_reason:
                self._hear(self._recorder.receive(START_TIMEOUT_S))
        except BaseException:
            self._recorder.kill()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        self._recorder.stop()

    def tick(self) -> None:
        alive = self._recorder.alive
        try:
            for message in self._recorder.messages():
                self._hear(message)
        except UserError as error:
            self._desk.tell(str(error))
        if not alive and not self._desk.status.stop_reason:
            self._recording_since_s = None
            self._desk.alarm("Recorder", "it stopped, and is being restarted")
            while self._stream_subjects:  # the next recorder reports only streams that are down
                self._desk.alarm(self._stream_subjects.pop(), None)
            if lsl.now() - self._started_s > RESTART_PAUSE_S:
                self._recorder = self._start_recorder()
        if lsl.now() - self._checked_s > LEAD_CHECK_EVERY_S:
            self._checked_s = lsl.now()
            self._desk.alarm("ECG", lead_problem(self._monitor.recent("ecg", LEAD_WINDOW_S)))
            self._check_saving()

    def verdict(self, start_s: float, end_s: float) -> Verdict | None:
        """None while the block's last samples may still be on their way."""
        if self._recording_since_s is None or self._recording_since_s > start_s:
            return Verdict(False, "the recorder was down for a part of the block")
        if self._stuck_s > start_s:
            return Verdict(False, "the recording was not being saved for a part of the block")
        start_s = max(start_s, end_s - KEPT_S + 2 * CONTEXT_S)  # a long rest is judged by its end
        ecg = self._monitor.recent("ecg", lsl.now() - start_s + CONTEXT_S)
        if ecg.end_s < end_s + 0.3 and lsl.now() < end_s + 2.0:
            return None
        return judge_block(find_heartbeats(ecg), start_s, end_s)

    def _check_saving(self) -> None:
        """A stuck recorder is not restarted: behind a slow disk, it still holds the samples."""
        size = self._size
        with suppress(OSError):
            size = self._sitting.session.recording(self._take, self._part).stat().st_size
        expected = self._recording_since_s and self._monitor.silent_for_s("ecg") < 1
        if size != self._size or not expected:
            self._size, self._grew_s = size, lsl.now()
        if stuck := lsl.now() - self._grew_s > STUCK_S:
            self._stuck_s = lsl.now()
        problem = "nothing is reaching the disk. If this lasts, stop and resume the session"
        self._desk.alarm("Recording", problem if stuck else None)

    def _start_recorder(self) -> Child:
        self._part += 1
        self._started_s = lsl.now()
        path = self._sitting.session.recording(self._take, self._part)
        located = self._monitor.located
        added = RecordingAdded(t=lsl.now(), file=path.name, channels=lsl.channel_refs(located))
        self._journal.write([added])
        network = self._sitting.rig.network
        return Child("recorder", record, network, located, self._markers, path)

    def _hear(self, message: object) -> None:
        match message:
            case Ready():
                self._recording_since_s = lsl.now()
                self._desk.alarm("Recorder", None)
            case StreamState(stream=stream, flowing=flowing):
                problem = "no signal is arriving. Check the device and its program"
                self._stream_subjects.add(subject := f"Stream {stream}")
                self._desk.alarm(subject, None if flowing else problem)
            case DiskFailed(message=cause):
                self._desk.stop(cause)


def recorded_verdict(session: Session, history: Sequence[Event], start: BlockStart) -> Verdict:
    """On a whole run of an earlier take, from what reached the disk."""
    if start.practice:
        return Verdict(True)
    take = next(take for take in read_takes(history) if start in take.events)
    try:
        signals, _ = take_signals(session, take)
    except UserError as error:  # the participant is here, and can still play it again
        return Verdict(False, str(error).rstrip("."))
    if "ecg" not in signals:
        return Verdict(False, NOT_RECORDED)
    return judge_block(find_heartbeats(signals["ecg"]), start.t, start.t + start.duration_s)
