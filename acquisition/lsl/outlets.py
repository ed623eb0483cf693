"""Our own streams. Anyone on the network can read one, so none may hold a participant's ID."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pulseprior.acquisition.lsl.library import liblsl
from pulseprior.acquisition.streamheader import StreamHeader
from pulseprior.signals import Floats

MARKER_STREAM = "pulseprior-markers"


class MarkerOutlet:
    """Task events as text. The recorder finds this very outlet by its `header`."""

    def __init__(self, name: str = MARKER_STREAM) -> None:
        lsl = liblsl()
        self.name = name
        self._outlet = lsl.StreamOutlet(lsl.StreamInfo(name, "Markers", 1, 0, "string", name))
        self.header = StreamHeader.parse(self._outlet.get_info().as_xml())

    def push(self, label: str, t: float) -> None:
        self._outlet.push_sample([label], t)


class SignalOutlet:
    def __init__(
        self, name: str, kind: str, rate_hz: float, labels: Sequence[str], units: Sequence[str]
    ) -> None:
        lsl = liblsl()
        source_id = f"{name}-{rate_hz:g}Hz"
        info = lsl.StreamInfo(name, kind, len(labels), rate_hz, "float32", source_id)
        described = info.desc().append_child("channels")
        for label, unit in zip(labels, units, strict=True):
            channel = described.append_child("channel")
            channel.append_child_value("label", label).append_child_value("unit", unit)
        self._outlet = lsl.StreamOutlet(info)

    def push(self, stamps: Floats, values: NDArray[np.floating]) -> None:
        """`values` has a row for each stamp."""
        if len(stamps):
            self._outlet.push_chunk(values, stamps.tolist())
