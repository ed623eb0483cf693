"""The recorder process: streams in, one append-only XDF file out."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from pulseprior.acquisition.lsl.discovery import Located, streams_of
from pulseprior.acquisition.lsl.follower import Follower
from pulseprior.acquisition.lsl.library import configure
from pulseprior.acquisition.streamheader import StreamHeader, distinct_names
from pulseprior.acquisition.xdf.writer import XdfWriter
from pulseprior.protocols.rig import Network
from pulseprior.records import Role
from pulseprior.signals import Floats

STALL_S = 1.5
"""Over twice the longest pause between a Bluetooth strap's bursts."""
_FIRST_SAMPLE_S = 8.0
_WATCH_EVERY_S = 0.05
_SYNC_EVERY_S = 0.4


@dataclass(frozen=True)
class Ready:
    """Every stream is being saved, but for any that a StreamState has just reported as down."""


@dataclass(frozen=True)
class StreamState:
    stream: str
    flowing: bool


@dataclass(frozen=True)
class DiskFailed:
    """The recorder's last message. The file is whole up to the failure."""

    message: str


def record(
    link: Connection,
    network: Network,
    located: Mapping[Role, Located],
    markers: StreamHeader,
    path: Path,
) -> None:
    """Record until told to stop, or until the other end of `link` is gone."""
    configure(network)
    streams = [*streams_of(located), markers]
    try:
        with XdfWriter(path) as writer:
            sinks = [_Saved(writer, stream) for stream in streams]
            followers = [Follower(sink.stream, sink, streams) for sink in sinks]
            syncer = _Syncer(writer)
            try:
                _watch(link, followers, syncer)
            finally:
                Follower.finish(followers)
                syncer.finish()
    except (BrokenPipeError, ConnectionError):
        return
    except OSError as error:
        link.send(
            DiskFailed(
                f"The recording cannot be saved ({error.strerror}). What came before is safe. "
                "Free some space or reconnect the disk, then continue with --resume."
            )
        )


def _watch(link: Connection, followers: Sequence[Follower], syncer: _Syncer) -> None:
    *signals, markers = followers
    names = distinct_names([follower.stream for follower in signals])
    flowing = dict.fromkeys(names, True)
    ready = False
    while not link.poll(_WATCH_EVERY_S):
        for error in (syncer.error, *(follower.error for follower in followers)):
            if error:
                raise error
        starting = [f for f in signals if not f.heard_at and f.silent_for_s() < _FIRST_SAMPLE_S]
        for name, follower in zip(names, signals, strict=True):
            is_flowing = follower.connected and follower.silent_for_s() < STALL_S
            if follower not in starting and is_flowing != flowing[name]:
                flowing[name] = is_flowing
                link.send(StreamState(name, is_flowing))
        # The event log holds all that the markers do, so they cannot hold a session up.
        waiting_for_markers = not markers.connected and markers.silent_for_s() < _FIRST_SAMPLE_S
        if not (ready or starting or waiting_for_markers):
            ready = True
            link.send(Ready())


class _Saved:
    """A sender that restarts may have a new clock, so it gets a new stream in the file."""

    def __init__(self, writer: XdfWriter, stream: StreamHeader) -> None:
        self.stream = stream
        self._writer = writer
        self._id = writer.add_stream(stream)

    def connected(self, stream: StreamHeader) -> None:
        if stream.uid != self.stream.uid:
            self.stream, self._id = stream, self._writer.add_stream(stream)

    def offset(self, their_time_s: float, offset_s: float) -> None:
        self._writer.add_offset(self._id, their_time_s, offset_s)

    def samples(self, stamps: Floats, values: NDArray[Any]) -> None:
        self._writer.add_samples(self._id, stamps, values)


class _Syncer(threading.Thread):
    """Waits for the disk, so that neither receiving nor the alarm has to."""

    def __init__(self, writer: XdfWriter) -> None:
        super().__init__(daemon=True)
        self.error: OSError | None = None
        self._writer = writer
        self._stopping = threading.Event()
        self.start()

    def run(self) -> None:
        try:
            while not self._stopping.wait(_SYNC_EVERY_S):
                self._writer.sync()
        except OSError as error:
            self.error = error

    def finish(self) -> None:
        self._stopping.set()
        self.join()
