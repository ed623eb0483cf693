"""A made-up heart whose beat times are known, with its ECG, pulse wave and breathing."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from numpy.typing import ArrayLike

from pulseprior.signals import Channel, Floats

UNITS = {"ECG": "mV", "PPG": "a.u.", "Respiration": "a.u."}
_EARLIEST_S = -60.0
_SHAPE_STEP_S = 1e-4
# The P, Q, R, S and T waves of lead II: centre (s), width (s) and height (mV).
_WAVES = (
    (-0.17, 0.022, 0.12),
    (-0.028, 0.008, -0.12),
    (0.0, 0.009, 1.1),
    (0.03, 0.009, -0.25),
    (0.26, 0.045, 0.28),
)


@dataclass(frozen=True)
class SyntheticHeart:
    """Time counts from 0. A moment has the same value in whatever stretch it is asked for."""

    seed: int = 0
    heart_rate_bpm: float = 68.0
    breathing_variability: float = 0.04
    """How far breathing swings the beat interval either way, as a share of it."""
    irregular_variability: float = 0.04
    """The standard deviation of the rest of the interval's variation, as a share of it."""
    transit_s: float = 0.2
    """From each R peak to the foot of its pulse wave."""
    breaths_per_min: float = 14.0
    noise_mv: float = 0.005

    def beats(self, start_s: float, end_s: float) -> Floats:
        """The R peaks in [start, end)."""
        beats = self._beats_past(end_s)
        first, last = np.searchsorted(beats, [start_s, end_s])
        return beats[first:last].copy()

    def ecg(self, times_s: ArrayLike) -> Floats:
        t = np.asarray(times_s, dtype=np.float64)
        baseline = 0.04 * self.respiration(t)
        return self._train(t, _ecg_shape(), (0, 1)) + baseline + self.noise_mv * self._noise(t)

    def ppg(self, times_s: ArrayLike) -> Floats:
        t = np.asarray(times_s, dtype=np.float64)
        pulses = self._train(t - self.transit_s, _pulse_shape(), (1, 2, 3, 4))
        return pulses + 0.03 * self.respiration(t) + 0.002 * self._noise(t + 1)

    def respiration(self, times_s: ArrayLike) -> Floats:
        return np.sin(self._breath_rad_per_s * np.asarray(times_s, dtype=np.float64))

    def signal(self, name: str, times_s: ArrayLike) -> Floats:
        return {"ECG": self.ecg, "PPG": self.ppg, "Respiration": self.respiration}[name](times_s)

    def channel(self, name: str, start_s: float, end_s: float, rate_hz: float) -> Channel:
        """`ECG`, `PPG` or `Respiration` over a stretch."""
        times_s = start_s + np.arange(round((end_s - start_s) * rate_hz)) / rate_hz
        number = 1 + list(UNITS).index(name)
        samples = self.signal(name, times_s)
        return Channel.steady(name, samples, rate_hz, start_s, UNITS[name], number)

    @property
    def _breath_rad_per_s(self) -> float:
        return 2 * np.pi * self.breaths_per_min / 60

    def _beats_past(self, time_s: float) -> Floats:
        needed = 1.2 * (max(time_s, 0) - _EARLIEST_S) * self.heart_rate_bpm / 60 + 100
        return _first_beats(self, 1 << int(needed).bit_length())

    def _train(self, t: Floats, shape: tuple[Floats, Floats], back: tuple[int, ...]) -> Floats:
        """Add up `shape` for nearby beats: 0 is the next beat, 1 the last, 2 the one before."""
        beats = self._beats_past(float(t.max(initial=0)))
        following = np.searchsorted(beats, t)
        total = np.zeros(t.shape)
        for steps in back:
            total += np.interp(t - beats[following - steps], *shape, left=0, right=0)
        return total

    def _noise(self, t: Floats) -> Floats:
        table = _noise_table(self.seed)
        return table[np.rint(t * 8000).astype(np.int64) % len(table)]


@lru_cache(maxsize=16)
def _first_beats(heart: SyntheticHeart, count: int) -> Floats:
    """A longer run starts with the same beats as a shorter one."""
    draws = np.random.default_rng(heart.seed).standard_normal(count + 7)
    memory = 0.6 ** np.arange(8)
    wander = np.convolve(draws, memory / np.linalg.norm(memory), mode="valid")
    shares = np.clip(1 + heart.irregular_variability * wander, 0.5, 1.5)
    even = _EARLIEST_S + np.cumsum(shares) * 60 / heart.heart_rate_bpm
    # Bending time by the breath shortens the intervals while the chest fills.
    speed = heart._breath_rad_per_s
    return np.asarray(even - heart.breathing_variability / speed * np.sin(speed * even))


@lru_cache(maxsize=4)
def _noise_table(seed: int) -> Floats:
    return np.random.default_rng([seed, 1]).standard_normal(65521)


@cache
def _ecg_shape() -> tuple[Floats, Floats]:
    lag_s = np.arange(-0.3, 0.5, _SHAPE_STEP_S)
    shape = np.sum([mv * np.exp(-0.5 * ((lag_s - at) / width) ** 2) for at, width, mv in _WAVES], 0)
    return lag_s - lag_s[shape.argmax()], shape


@cache
def _pulse_shape() -> tuple[Floats, Floats]:
    """The rise starts straight, so that the minimum and the tangent give the same foot."""
    lag_s = np.arange(0, 1.6, 10 * _SHAPE_STEP_S, dtype=np.float64)
    rise = np.cumsum(np.interp(lag_s, [0, 0.06, 0.16], [1, 1, 0]))
    after_peak_s = np.hypot(np.maximum(lag_s - 0.12, 0), 0.05) - 0.05
    fall = np.exp(-after_peak_s / 0.4) * (1 - (lag_s / lag_s[-1]) ** 4)
    reflected = 0.18 * np.exp(-0.5 * ((lag_s - 0.4) / 0.055) ** 2)
    return lag_s, (rise - rise[0]) / rise[-1] * fall + reflected
