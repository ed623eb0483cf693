"""BIOPAC's frames: frame i holds each channel whose divider divides i, in the channels' order."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pulseprior.acquisition.bridges.stamping import Stamper
from pulseprior.acquisition.lsl.outlets import SignalOutlet
from pulseprior.errors import UserError
from pulseprior.signals import Floats

STREAM_TYPE = "BIOPAC"
MAX_CYCLE_FRAMES = 1 << 16
_VALUE = np.dtype("<f8")


@dataclass(frozen=True)
class Layout:
    rate_hz: float
    labels: tuple[str, ...]
    dividers: tuple[int, ...]
    units: tuple[str, ...]

    def __post_init__(self) -> None:
        if not (
            0 < self.rate_hz < math.inf
            and min(self.dividers) > 0
            and math.lcm(*self.dividers) <= MAX_CYCLE_FRAMES
        ):
            raise UserError(
                f"The unit reports {self.rate_hz:g} Hz with the dividers {self.dividers}, which "
                "cannot be followed. Give all channels the same rate in its set-up."
            )

    def outlets(self, name: str) -> dict[int, SignalOutlet]:
        """An LSL stream has one rate, so there is one for each divider."""

        def of(texts: Sequence[str], divider: int) -> list[str]:
            return [text for text, d in zip(texts, self.dividers, strict=True) if d == divider]

        return {
            d: SignalOutlet(
                name, STREAM_TYPE, self.rate_hz / d, of(self.labels, d), of(self.units, d)
            )
            for d in sorted(set(self.dividers))
        }


class Acquisition:
    """One run of frames from its start, in reads that may end anywhere, even inside a number."""

    def __init__(self, layout: Layout, outlets: Mapping[int, SignalOutlet]) -> None:
        dividers = np.array(layout.dividers)
        in_frame = np.arange(math.lcm(*layout.dividers))[:, None] % dividers == 0
        self._layout = layout
        self._cycle = dividers[np.nonzero(in_frame)[1]]
        self._position = 0
        self._spare_bytes = b""
        self._spare_values: dict[int, Floats] = {divider: np.zeros(0) for divider in outlets}
        self._stampers = {d: Stamper(layout.rate_hz / d, out.push) for d, out in outlets.items()}

    def add(self, data: bytes, arrived_s: float) -> None:
        data = self._spare_bytes + data
        values = np.frombuffer(data, _VALUE, len(data) // _VALUE.itemsize)
        self._spare_bytes = data[values.nbytes :]
        owners = self._cycle[(self._position + np.arange(len(values))) % len(self._cycle)]
        self._position += len(values)
        for divider, stamper in self._stampers.items():
            own = np.append(self._spare_values[divider], values[owners == divider])
            width = self._layout.dividers.count(divider)
            whole, self._spare_values[divider] = np.split(own, [len(own) // width * width])
            stamper.add(whole.reshape(-1, width), arrived_s)

    def end(self) -> None:
        for stamper in self._stampers.values():
            stamper.flush()
