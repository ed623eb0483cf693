"""What a stream says about itself. LSL and XDF use the same XML for it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from xml.etree import ElementTree

from pulseprior.errors import UserError

SIMULATED_TYPE = "Simulated"
"""The type of every stream whose samples do not come from a person who is there now."""
MAX_CHANNELS = 4096


@dataclass(frozen=True)
class StreamHeader:
    name: str
    type: str
    source_id: str
    host: str
    uid: str
    """Changes each time the sender starts."""
    rate_hz: float
    """The nominal rate: 0 if the stream gives none, and never exactly the true one."""
    format: str
    labels: tuple[str, ...]
    units: tuple[str, ...]
    xml: str

    @classmethod
    def parse(cls, xml: str) -> StreamHeader:
        """Raises ValueError or ParseError for XML that describes no stream."""
        info = ElementTree.fromstring(xml)
        count = int(info.findtext("channel_count", ""))
        if not 0 <= count <= MAX_CHANNELS:
            raise UserError(
                f"A stream has {count} channels, and the limit is {MAX_CHANNELS}. Leave it out."
            )
        rate_hz = float(_text(info, "nominal_srate") or 0)
        described = info.findall("desc/channels/channel")[:count]
        described += [ElementTree.Element("channel")] * (count - len(described))
        return cls(
            name=_text(info, "name"),
            type=_text(info, "type"),
            source_id=_text(info, "source_id"),
            host=_text(info, "hostname"),
            uid=_text(info, "uid"),
            rate_hz=rate_hz if 1e-3 <= rate_hz <= 1e6 else 0.0,
            format=_text(info, "channel_format"),
            labels=tuple(
                _text(channel, "label") or _text(channel, "name") or str(number)
                for number, channel in enumerate(described, start=1)
            ),
            units=tuple(_text(channel, "unit") for channel in described),
            xml=xml,
        )

    def __str__(self) -> str:
        return (
            f"{self.name!r} (type {self.type!r}, source_id {self.source_id!r}, "
            f"host {self.host!r}, {self.rate_hz:g} Hz)"
        )

    @property
    def simulated(self) -> bool:
        return self.type == SIMULATED_TYPE

    @property
    def device(self) -> tuple[object, ...]:
        """What stays the same when a sender restarts. Many make up a new source_id each time."""
        return self.name, self.type, self.host, self.rate_hz, self.format, self.labels


def distinct_names(streams: Sequence[StreamHeader]) -> list[str]:
    """Each stream's name, with what tells it from any others of that name."""
    names = []
    for place, stream in enumerate(streams):
        twins = [other for other in streams if other.name == stream.name]
        details = ([s.type, f"{s.rate_hz:g} Hz", s.source_id] for s in [stream, *twins])
        own = [d[0] for d in zip(*details, strict=True) if d[0] and d[1:].count(d[0]) == 1]
        names.append(
            stream.name if len(twins) == 1 else f"{stream.name} ({own[0] if own else place + 1})"
        )
    return names


def _text(element: ElementTree.Element, tag: str) -> str:
    return element.findtext(tag, "").strip()
