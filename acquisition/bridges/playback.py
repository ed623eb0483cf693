"""Serving signals that are known ahead, a synthetic heart or a recording, at their own pace."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection

import numpy as np
from numpy.typing import NDArray

from pulseprior.acquisition.lsl.library import configure, now
from pulseprior.acquisition.lsl.outlets import SignalOutlet
from pulseprior.acquisition.streamheader import SIMULATED_TYPE
from pulseprior.acquisition.synthetic import UNITS, SyntheticHeart
from pulseprior.protocols.rig import Network
from pulseprior.signals import Channel, Floats

HEART_RATE_HZ = 1000.0
_PUSH_EVERY_S = 0.02


@dataclass(frozen=True)
class Track:
    label: str
    unit: str
    rate_hz: float
    values_at: Callable[[Floats], NDArray[np.floating]]
    """Given seconds since the first sample, in order and each once."""


def heart_tracks(heart: SyntheticHeart) -> list[Track]:
    return [Track(n, unit, HEART_RATE_HZ, partial(heart.signal, n)) for n, unit in UNITS.items()]


def serve_heart(
    link: Connection, network: Network, name: str, start_s: float, heart: SyntheticHeart
) -> None:
    """The heart's time 0 falls at `start_s` on the LSL clock."""
    serve_tracks(link, network, name, start_s, heart_tracks(heart))


def serve_channels(
    link: Connection, network: Network, name: str, start_s: float, channels: Sequence[Channel]
) -> None:
    """Each channel's first sample falls at `start_s`, and it starts again after its last."""
    tracks = [Track(c.name, c.unit, c.rate_hz, partial(_looped, c)) for c in channels]
    serve_tracks(link, network, name, start_s, tracks)


def serve_tracks(
    link: Connection,
    network: Network,
    name: str,
    start_s: float,
    tracks: Sequence[Track],
    delay_s: float = 0.0,
) -> None:
    """Send "ready", then serve a stream for each rate until told to stop.

    Samples are sent and stamped `delay_s` after their time, as by a slow signal path.
    """
    configure(network)
    groups = {t.rate_hz: [o for o in tracks if o.rate_hz == t.rate_hz] for t in tracks}
    outlets = {
        rate_hz: SignalOutlet(
            name, SIMULATED_TYPE, rate_hz, [t.label for t in group], [t.unit for t in group]
        )
        for rate_hz, group in groups.items()
    }

    def due(rate_hz: float) -> int:
        return max(int(np.floor((now() - start_s - delay_s) * rate_hz)) + 1, 0)

    sent = {rate_hz: due(rate_hz) for rate_hz in groups}
    link.send("ready")
    while not link.poll(_PUSH_EVERY_S):
        for rate_hz, group in groups.items():
            times_s = np.arange(sent[rate_hz], due(rate_hz)) / rate_hz
            if len(times_s):
                values = np.column_stack([track.values_at(times_s) for track in group])
                outlets[rate_hz].push(start_s + delay_s + times_s, values)
                sent[rate_hz] += len(times_s)


def _looped(channel: Channel, times_s: Floats) -> NDArray[np.floating]:
    places = np.rint(times_s * channel.rate_hz).astype(np.intp) % len(channel.samples)
    return channel.samples.take(places)
