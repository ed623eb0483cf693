"""Any XDF file as channels and markers on the recording computer's clock."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pulseprior.acquisition.clocks.fit import ClockFit, fit_clock
from pulseprior.acquisition.clocks.joining import join_channels
from pulseprior.acquisition.clocks.offsets import on_our_clock
from pulseprior.acquisition.streamheader import distinct_names
from pulseprior.acquisition.xdf.layout import MAGIC, TEXT
from pulseprior.acquisition.xdf.parser import RawStream, parse_streams
from pulseprior.errors import UserError
from pulseprior.signals import Channel, Floats, Marker, Recording

MAX_FILE_BYTES = 4 << 30
MAX_STREAMS = 256
_SLOWEST_SIGNAL_HZ = 10
_HANDOVER_S = 5.0


@dataclass(frozen=True)
class ClockFacts:
    """How one signal stream's time was found, for the report."""

    stream: str
    nominal_hz: float
    rate_hz: float
    offset_s: float | None
    """Our clock less the sender's: the median of those measured, if any were."""
    reconnections: int
    """Restarts of the sender or of its clock."""
    gaps: int
    lost_s: float
    shortest_loss_s: float
    """Below this, a loss would be hidden by the stream's jitter."""


@dataclass(frozen=True, eq=False)
class _Connection:
    raw: RawStream
    runs: list[Floats]
    """Its stamps on our clock, split where the sender's clock was reset."""

    def follows(self, earlier: _Connection) -> bool:
        ours, theirs = ([run for run in c.runs if len(run)] for c in (self, earlier))
        overlap = ours and theirs and ours[0][0] < theirs[-1][-1] - _HANDOVER_S
        same_id = self.raw.header.source_id == earlier.raw.header.source_id
        in_turn = not (ours and theirs) or ours[0][0] > theirs[-1][-1]
        same_device = self.raw.header.device == earlier.raw.header.device
        return same_device and (in_turn or (same_id and not overlap))


def read_xdf(path: Path) -> Recording:
    """Lost samples are NaN. A stream that was reconnected is one stream, with its gap."""
    return read_xdf_and_clocks(path)[0]


def read_xdf_and_clocks(path: Path) -> tuple[Recording, list[ClockFacts]]:
    devices = _by_device(parse_streams(_content(path)))
    names = distinct_names([connections[0].raw.header for connections in devices])
    channels: list[Channel] = []
    markers: list[Marker] = []
    clocks = []
    for name, connections in zip(names, devices, strict=True):
        if _holds_markers(connections):
            markers += [marker for connection in connections for marker in _markers(connection)]
        elif fitted := _fitted(connections):
            own = _channels(name, fitted)
            clocks.append(_facts(own[0], fitted))
            channels += own
    return Recording(tuple(channels), tuple(sorted(markers, key=lambda m: m.time_s))), clocks


def _content(path: Path) -> bytes:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(
            f"{path} is over the limit of {MAX_FILE_BYTES >> 30} GB. "
            "Save only the streams with the heart's signals and the markers."
        )
    data = path.read_bytes()
    if not MAGIC.startswith(data[: len(MAGIC)]):
        raise UserError(f"{path} is not an XDF file. Choose the file that the recorder wrote.")
    return data


def _by_device(streams: list[RawStream]) -> list[list[_Connection]]:
    devices: list[list[_Connection]] = []
    for raw in streams:
        new = _Connection(raw, on_our_clock(raw.stamps, raw.offsets))
        same = next((device for device in devices if new.follows(device[-1])), None)
        if same is None:
            devices.append([new])
        elif len(raw.stamps):
            same.append(new)
        if len(devices) > MAX_STREAMS:
            raise UserError(
                f"The recording has over {MAX_STREAMS} streams, which is the limit. "
                "Save only those with the heart's signals and the markers."
            )
    return devices


def _holds_markers(connections: list[_Connection]) -> bool:
    """A nominal rate of 0 should mean events, but some devices send their ECG that way."""
    header = connections[0].raw.header
    if header.format == TEXT or header.rate_hz > 0:
        return header.format == TEXT
    stamps = max((run for c in connections for run in c.runs), key=len)
    lag = min(len(stamps) // 2, 500)
    slow = lag < 10 or np.median(stamps[lag:] - stamps[:-lag]) > lag / _SLOWEST_SIGNAL_HZ
    return bool(slow) or header.type.casefold() == "markers"


def _markers(connection: _Connection) -> list[Marker]:
    stamps = np.concatenate(connection.runs).tolist()
    return [
        Marker(stamp, " ".join(v if isinstance(v, str) else f"{v:.10g}" for v in row))
        for stamp, row in zip(stamps, connection.raw.values.T.tolist(), strict=True)
    ]


def _fitted(connections: list[_Connection]) -> list[tuple[RawStream, ClockFit]]:
    fitted = []
    for connection in connections:
        raw, first = connection.raw, 0
        for run in connection.runs:
            if fit := fit_clock(run, raw.header.rate_hz):
                fitted.append((replace(raw, values=raw.values[:, first : first + len(run)]), fit))
            first += len(run)
    return fitted


def _channels(stream: str, fitted: list[tuple[RawStream, ClockFit]]) -> list[Channel]:
    header = fitted[0][0].header
    return [
        replace(
            join_channels(
                [part for raw, fit in fitted for part in fit.parts(label, raw.values[row])],
                one_of=len(header.labels),
            ),
            unit=unit,
            stream=stream,
            stream_type=header.type,
            number=row + 1,
        )
        for row, (label, unit) in enumerate(zip(header.labels, header.units, strict=True))
    ]


def _facts(channel: Channel, fitted: list[tuple[RawStream, ClockFit]]) -> ClockFacts:
    stretches = [stretch for _, fit in fitted for stretch in fit.stretches]
    brief = np.concatenate([fit.brief_losses for _, fit in fitted])
    kept = sum(stretch.end - stretch.first for stretch in stretches) - int(brief.sum())
    offsets = fitted[-1][0].offsets[:, 1]
    return ClockFacts(
        stream=channel.stream,
        nominal_hz=fitted[0][0].header.rate_hz,
        rate_hz=channel.rate_hz,
        offset_s=float(np.median(offsets)) if len(offsets) else None,
        reconnections=len(fitted) - 1,
        gaps=len(stretches) - 1 + len(brief),
        lost_s=max(len(channel.samples) - kept, 0) / channel.rate_hz,
        shortest_loss_s=max(fit.shortest_loss_s for _, fit in fitted),
    )
