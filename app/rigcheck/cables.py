"""A simulated rig's loop cables: what is sent comes back in the synthetic heart's stream."""

from __future__ import annotations

import multiprocessing
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from pulseprior.acquisition.bridges.playback import HEART_RATE_HZ, Track, heart_tracks, serve_tracks
from pulseprior.acquisition.lsl import now
from pulseprior.acquisition.synthetic import SyntheticHeart
from pulseprior.app.virtual import SilentSpeaker
from pulseprior.protocols.rig import Bridge, Network
from pulseprior.signals import Floats


class TriggerCable:
    """A trigger port whose level can be read back for any moment."""

    def __init__(self) -> None:
        self._levels = [(0.0, 0)]

    def write(self, code: int) -> None:
        self._levels.append((now(), code))

    def close(self) -> None:
        pass

    def at(self, times_s: Floats) -> Floats:
        since_s, codes = np.array(self._levels[:], dtype=np.float64).T
        return np.asarray(codes[np.searchsorted(since_s, times_s, side="right") - 1])


class SoundCable(SilentSpeaker):
    """A speaker that sounds `delay_s` after the onset that it reports."""

    def __init__(self, delay_s: float) -> None:
        super().__init__(now)
        self._delay_s = delay_s
        self._played: list[tuple[float, NDArray[np.float32]]] = []

    def play(self, samples: NDArray[np.float32]) -> None:
        super().play(samples)
        self._played.append(((self.onset() or 0) + self._delay_s, samples))

    def at(self, times_s: Floats) -> Floats:
        level = np.zeros(len(times_s))
        for start_s, samples in self._played[:]:
            places = (times_s - start_s) * self.rate_hz
            level += np.interp(places, np.arange(len(samples)), samples, left=0, right=0)
        return level


@contextmanager
def looped_heart(bridge: Bridge, network: Network) -> Iterator[tuple[TriggerCable, SoundCable]]:
    """Serve the synthetic bridge's stream over LSL, with both cables plugged in."""
    trigger, sound, start_s = TriggerCable(), SoundCable(bridge.sound_delay_s), now()
    tracks = [
        *heart_tracks(SyntheticHeart()),
        Track("Trigger", "", HEART_RATE_HZ, lambda times_s: trigger.at(start_s + times_s)),
        Track("Sound", "", HEART_RATE_HZ, lambda times_s: sound.at(start_s + times_s)),
    ]
    link, far_end = multiprocessing.Pipe()
    arguments = (far_end, network, bridge.name, start_s, tracks, bridge.delay_s)
    serving = threading.Thread(target=serve_tracks, args=arguments, daemon=True)
    serving.start()
    try:
        yield trigger, sound
    finally:
        link.send(None)
        serving.join()
