"""Writing XDF one whole record at a time, so that the file can be read whenever writing stops."""

from __future__ import annotations

import itertools
import os
import struct
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from xml.sax.saxutils import escape

import numpy as np
from numpy.typing import NDArray

from pulseprior.acquisition.streamheader import StreamHeader
from pulseprior.acquisition.xdf.layout import (
    BOUNDARY,
    MAGIC,
    STAMP_BYTES,
    TEXT,
    Tag,
    pack_count,
    stamped_row,
)
from pulseprior.signals import Channel, Floats, Recording

_XML = '<?xml version="1.0"?>'
_BOUNDARY_EVERY_BYTES = 1 << 13
"""The format asks for one every 10 s, in which the slowest ECG fills 13,000 bytes."""
_RECORD_S = 10.0


@dataclass
class _Written:
    header: StreamHeader
    count: int = 0
    first_s: float = 0.0
    last_s: float = 0.0


class XdfWriter:
    """A new file that is only appended to. Threads may share it, each with its own streams."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("xb", buffering=0)
        self._lock = threading.RLock()
        self._streams: list[_Written] = []
        self._size = self._boundary_at = 0
        about = f"{_XML}<info><version>1.0</version></info>".encode()
        self._append(MAGIC + _record(Tag.FILE_HEADER, about))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with self._file:
            with suppress(OSError):  # readers do without footers, so a full disk may too
                self._append(b"".join(map(self._footer, range(1, len(self._streams) + 1))))
            self.sync()

    def add_stream(self, header: StreamHeader) -> int:
        with self._lock:
            stream_id = len(self._streams) + 1
            self._append(_record(Tag.STREAM_HEADER, header.xml.encode(), stream_id))
            self._streams.append(_Written(header))
            return stream_id

    def add_samples(self, stream_id: int, stamps: Floats, values: NDArray[Any]) -> None:
        """`values` has a row for each stamp. Text is given as bytes."""
        stream = self._streams[stream_id - 1]
        if stream.header.format == TEXT:
            rows = b"".join(map(_text_row, stamps, values))
        else:
            table = np.empty(len(stamps), stamped_row(stream.header.format, values.shape[1]))
            table["stamp_bytes"], table["stamp"], table["values"] = STAMP_BYTES, stamps, values
            rows = table.tobytes()
        self._append(_record(Tag.SAMPLES, pack_count(len(stamps)) + rows, stream_id))
        stream.first_s = stream.first_s if stream.count else float(stamps[0])
        stream.count, stream.last_s = stream.count + len(stamps), float(stamps[-1])

    def add_offset(self, stream_id: int, their_time_s: float, offset_s: float) -> None:
        content = struct.pack("<dd", their_time_s, offset_s)
        self._append(_record(Tag.CLOCK_OFFSET, content, stream_id))

    def sync(self) -> None:
        """Return once all that was added is on the disk."""
        os.fsync(self._file.fileno())

    def _footer(self, stream_id: int) -> bytes:
        stream = self._streams[stream_id - 1]
        xml = (
            f"{_XML}<info><first_timestamp>{stream.first_s!r}</first_timestamp>"
            f"<last_timestamp>{stream.last_s!r}</last_timestamp>"
            f"<sample_count>{stream.count}</sample_count></info>"
        )
        return _record(Tag.STREAM_FOOTER, xml.encode(), stream_id)

    def _append(self, records: bytes) -> None:
        with self._lock:
            if self._size - self._boundary_at > _BOUNDARY_EVERY_BYTES:
                records += _record(Tag.BOUNDARY, BOUNDARY)
                self._boundary_at = self._size
            try:
                unwritten = memoryview(records)
                while unwritten:
                    unwritten = unwritten[self._file.write(unwritten) :]
            except OSError:  # the disk filled up part-way: other readers choke on half a record
                self._file.truncate(self._file.seek(self._size))
                raise
            self._size += len(records)


def write_xdf(path: Path, recording: Recording) -> None:
    """Save a recording as a recorder would have. Channels of one stream must share their clock."""
    streams: dict[str, list[Channel]] = {}
    for channel in recording.channels:
        streams.setdefault(channel.stream or channel.name, []).append(channel)
    tables = []
    for name, channels in streams.items():
        values = np.column_stack([channel.samples for channel in channels])
        kept = np.flatnonzero(~np.isnan(values).all(axis=1))
        tables.append((_header_of(name, channels), channels[0].time_at(kept), values[kept]))
    if markers := recording.markers:
        tables.append(
            (
                _header("markers", "Markers", 0, TEXT, [("marker", "")]),
                np.array([marker.time_s for marker in markers]),
                np.array([[marker.label.encode()] for marker in markers], dtype=object),
            )
        )
    # The format wants the headers first, and then the streams' samples interleaved by time.
    with XdfWriter(path) as writer:
        records = []
        for header, stamps, values in tables:
            stream_id = writer.add_stream(header)
            firsts = np.flatnonzero(np.diff(np.floor(stamps / _RECORD_S), prepend=-np.inf))
            for first, end in itertools.pairwise([*firsts, len(stamps)]):
                records.append((stream_id, stamps[first:end], values[first:end]))
        for record in sorted(records, key=lambda record: record[1][0]):
            writer.add_samples(*record)


def _header_of(name: str, channels: Sequence[Channel]) -> StreamHeader:
    described = [(channel.name, channel.unit) for channel in channels]
    return _header(name, channels[0].stream_type, channels[0].rate_hz, "float32", described)


def _header(
    name: str, kind: str, rate_hz: float, number_format: str, channels: Sequence[tuple[str, str]]
) -> StreamHeader:
    described = "".join(
        f"<channel><label>{escape(label)}</label><unit>{escape(unit)}</unit></channel>"
        for label, unit in channels
    )
    return StreamHeader.parse(
        f"{_XML}<info><name>{escape(name)}</name><type>{escape(kind)}</type>"
        f"<channel_count>{len(channels)}</channel_count><nominal_srate>{rate_hz}</nominal_srate>"
        f"<channel_format>{number_format}</channel_format>"
        f"<desc><channels>{described}</channels></desc></info>"
    )


def _record(tag: Tag, content: bytes, stream_id: int | None = None) -> bytes:
    start = struct.pack("<H", tag) if stream_id is None else struct.pack("<HI", tag, stream_id)
    return pack_count(len(start) + len(content)) + start + content


def _text_row(stamp: float, texts: Sequence[bytes]) -> bytes:
    fields = b"".join(pack_count(len(text)) + text for text in texts)
    return struct.pack("<Bd", STAMP_BYTES, stamp) + fields
