"""An ECG made ready for the detector: free of mains hum, at one scale and about one rate."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pulseprior.acquisition.beats.series import Values, bridged, filtered, runs
from pulseprior.signals import Floats

MAINS_HZ = (50.0, 60.0)
WORKING_RATE_HZ = 179.0
PAD_S = 0.4
QRS_HZ = 15.0
QRS_WINDOW_S = 0.16
HARMLESS_GAP_S = 0.012
FLAT_S = 0.25
LONGEST_DIASTOLE_S = 2.5


@dataclass(frozen=True, eq=False)
class Trace:
    """Times count from the first sample. Every series starts a little earlier, at `origin_s`."""

    raw: Values
    raw_rate_hz: float
    raw_origin_s: float
    smooth: Values
    rate_hz: float
    origin_s: float
    duration_s: float
    lost: Floats
    """(start, end) rows, like `flat`."""
    flat: Floats

    def envelope(self) -> Values:
        """The strength of the QRS band, at every second sample. It has no polarity."""
        reach = round(QRS_WINDOW_S / 2 * self.rate_hz)
        time_s = np.arange(-reach, reach + 1) / self.rate_hz
        taper = np.cos(np.pi * time_s / QRS_WINDOW_S) ** 2
        padded = np.pad(self.smooth, reach, mode="edge")
        power = np.zeros((len(self.smooth) + 1) // 2, np.float32)
        # Each half of the wavelet is made blind to an offset or a slope, and so to drift.
        for wave, drift in ((np.cos, np.ones_like(time_s)), (np.sin, time_s)):
            kernel = taper * wave(2 * np.pi * QRS_HZ * time_s)
            kernel -= taper * drift * (kernel @ drift) / (taper @ drift**2)
            power += filtered(padded, 2 * kernel / taper.sum(), step=2) ** 2
        return np.sqrt(power, out=power)


def prepare(ecg: Values, rate_hz: float) -> Trace:
    missing = ~np.isfinite(ecg)
    lost = np.empty((0, 2))
    flat = _flat_spans(ecg, rate_hz)
    if missing.any():
        lost = runs(missing) / rate_hz
        lost = lost[lost[:, 1] - lost[:, 0] > HARMLESS_GAP_S]
        ecg = bridged(ecg, missing)
    pad = round(PAD_S * rate_hz)
    raw = _padded(ecg, pad, rate_hz)

    repeats = int(np.ceil(WORKING_RATE_HZ / rate_hz))
    dense_hz = rate_hz * repeats
    step = int(dense_hz // WORKING_RATE_HZ)
    kernel = np.convolve(*(_one_cycle(dense_hz / _alias_hz(hz, rate_hz)) for hz in MAINS_HZ))
    smooth = filtered(np.repeat(raw, repeats) if repeats > 1 else raw, kernel, step)
    origin_s = -pad / rate_hz + (len(kernel) - repeats) / 2 / dense_hz
    return Trace(
        raw,
        rate_hz,
        -pad / rate_hz,
        smooth,
        dense_hz / step,
        origin_s,
        len(ecg) / rate_hz,
        lost,
        flat,
    )


def mains_hum(values: Values, time_s: Floats, wanted_s: Floats) -> Floats:
    """The hum in `values`, continued to other times. Differences keep the slow waves out of it."""

    def waves(at_s: Floats) -> Floats:
        phase = 2 * np.pi * np.outer(at_s, MAINS_HZ)
        return np.hstack([np.cos(phase), np.sin(phase)])

    design, change = np.diff(waves(time_s), axis=0), np.diff(values)
    weight = np.ones(len(change))
    for _ in range(3):  # reweighted, so that a QRS complex does not pass for hum
        fit = np.linalg.lstsq(design * weight[:, None], change * weight, rcond=1e-3)[0]
        misfit = np.abs(change - design @ fit)
        weight = 1 / (misfit + 2 * misfit.mean() / 3 + 1e-30)
    return np.asarray(waves(wanted_s) @ fit)


def _padded(ecg: Values, pad: int, rate_hz: float) -> Values:
    """Centred, scaled, and continued at both ends with its hum: hum that stops looks like a QRS."""
    sample = np.sort(ecg[:: len(ecg) // 1000 + 1].astype(np.float64))
    centre = (sample[len(sample) // 2] + sample[(len(sample) - 1) // 2]) / 2
    raw = np.empty(len(ecg) + 2 * pad, np.float32)
    body = raw[pad:-pad]
    np.subtract(ecg, centre, out=body, casting="same_kind")
    body /= max(body.max(), -body.min()) or 1
    time_s = np.arange(-pad, min(pad, len(ecg))) / rate_hz
    for inward in (raw, raw[::-1]):
        hum = mains_hum(inward[pad : len(time_s)], time_s[pad:], time_s[: pad + 1])
        inward[:pad] = inward[pad] + hum[:-1] - hum[-1]
    return raw


def _one_cycle(samples: float) -> Floats:
    """A mean over one cycle of the mains, which cancels it and its harmonics."""
    reach = max(int(np.ceil(samples / 2 - 0.5)), 1)
    cosine = np.cos(2 * np.pi * np.arange(-reach, reach + 1) / samples)
    kernel = np.ones(2 * reach + 1)
    kernel[[0, -1]] = -cosine[1:-1].sum() / (2 * cosine[0])
    return kernel / kernel.sum()


def _alias_hz(frequency_hz: float, rate_hz: float) -> float:
    return min(frequency_hz, rate_hz - frequency_hz)


def _flat_spans(ecg: Values, rate_hz: float) -> Floats:
    """Where the value does not change: a saturated amplifier, or a source that repeats itself."""
    step = max(int(rate_hz // 100), 1)
    sparse = ecg[::step]
    same = sparse[1:] == sparse[:-1]
    spans = (runs(same) + np.array([0, 1])) * step / rate_hz
    spans = spans[spans[:, 1] - spans[:, 0] >= FLAT_S]
    # A noiseless or coarsely digitised ECG is flat between every two beats.
    if len(spans) > max(len(ecg) / rate_hz / LONGEST_DIASTOLE_S, 1):
        spans = spans[spans[:, 1] - spans[:, 0] >= LONGEST_DIASTOLE_S]
    return np.asarray(np.minimum(spans, len(ecg) / rate_hz))
