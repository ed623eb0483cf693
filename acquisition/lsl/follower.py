"""Receiving one stream for as long as it takes, through stalls and restarts."""

from __future__ import annotations

import threading
from collections.abc import Collection, Sequence
from typing import Any, Protocol

from numpy.typing import NDArray

from pulseprior.acquisition.lsl.discovery import ANSWER_S, search
from pulseprior.acquisition.lsl.library import liblsl, now
from pulseprior.acquisition.streamheader import StreamHeader
from pulseprior.acquisition.xdf.layout import TEXT
from pulseprior.errors import UserError
from pulseprior.signals import Floats

_PULL_EVERY_S = 0.05
_OFFSET_EVERY_S = 2.0
_REOPEN_AFTER_S = 10.0
_BUFFER_S = 360
_BUFFER_WITHOUT_RATE = 7200  # liblsl then counts in hundreds of samples
_OFF_THE_CLOCK_S = 60.0
_VALUES_A_PULL = 1 << 16


class Sink(Protocol):
    def connected(self, stream: StreamHeader) -> None: ...

    def offset(self, their_time_s: float, offset_s: float) -> None:
        """Comes before a connection's first samples, and every few seconds after."""

    def samples(self, stamps: Floats, values: NDArray[Any]) -> None: ...


class Follower(threading.Thread):
    """Hands raw stamps and values to a sink. liblsl's own recovery is off: it hides outages."""

    def __init__(self, stream: StreamHeader, sink: Sink, others: Sequence[StreamHeader]) -> None:
        super().__init__(daemon=True)
        self.stream = stream
        self.connected = False
        self.heard_at: float | None = None
        self.error: Exception | None = None
        self._sink = sink
        self._taken = [other.source_id for other in others if other != stream]
        self._started_at = now()
        self._stopping = threading.Event()
        self.start()

    def silent_for_s(self) -> float:
        return now() - (self.heard_at or self._started_at)

    @staticmethod
    def finish(followers: Collection[Follower]) -> None:
        """Have each take what has arrived, and stop."""
        for follower in followers:
            follower._stopping.set()
        for follower in followers:
            follower.join()

    def run(self) -> None:
        lsl = liblsl()
        try:
            while not self._stopping.is_set():
                try:
                    if info := self._find():
                        self._receive(info)
                except (lsl.util.LostError, lsl.util.TimeoutError):
                    continue
                finally:
                    self.connected = False
        except Exception as error:
            self.error = error

    def _find(self) -> Any:
        """The stream that we had, or else the only one that is the same device started anew."""
        found = search(lambda info: info.name().strip() == self.stream.name)
        same = [(info, header) for info, header in found if header.uid == self.stream.uid]
        if not same and self.stream.format != TEXT:
            alike = [pair for pair in found if pair[1].device == self.stream.device]
            same = [pair for pair in alike if pair[1].source_id == self.stream.source_id]
            same = same or [pair for pair in alike if pair[1].source_id not in self._taken]
        if len(same) != 1:
            return None
        info, self.stream = same[0]
        return info

    def _receive(self, info: Any) -> None:
        stream = self.stream
        buffer = _BUFFER_S if stream.rate_hz else _BUFFER_WITHOUT_RATE
        inlet = liblsl().StreamInlet(info, buffer, recover=False, as_numpy=True)
        inlet.open_stream(ANSWER_S)
        offset_s = inlet.time_correction(ANSWER_S)
        self._sink.connected(stream)
        self._sink.offset(now() - offset_s, offset_s)
        self.connected = True
        opened_at = measured_at = now()
        while not self._stopping.is_set():
            self._stopping.wait(_PULL_EVERY_S)
            self._drain(inlet, offset_s)
            if now() - measured_at > _OFFSET_EVERY_S:
                offset_s, measured_at = inlet.time_correction(ANSWER_S), now()
                self._sink.offset(measured_at - offset_s, offset_s)
            # A pulled cable breaks a connection without either end being told.
            silent_s = min(self.silent_for_s(), now() - opened_at)
            if stream.format != TEXT and silent_s > _REOPEN_AFTER_S:
                return

    def _drain(self, inlet: Any, offset_s: float) -> None:
        most = 256 if self.stream.format == TEXT else _VALUES_A_PULL // len(self.stream.labels)
        # Counted first, so that a sender that never pauses cannot keep us here.
        waiting = inlet.samples_available()
        while True:
            values, stamps = inlet.pull_chunk(0.0, most)
            if len(stamps):
                if self.heard_at is None and self.stream.format != TEXT:
                    self._require_lsl_clock(stamps[0] + offset_s)
                self._sink.samples(stamps, values)
                self.heard_at = now()
            waiting -= most
            if waiting <= 0:
                return

    def _require_lsl_clock(self, first_s: float) -> None:
        if not abs(first_s - now()) < _OFF_THE_CLOCK_S:
            raise UserError(
                f"The stream {self.stream.name!r} stamps its samples {first_s - now():+,.0f} s "
                "from LSL's clock, so they cannot be matched with taps. Set the program that "
                "sends it to use LSL's time stamps, not the device's or the date."
            )
