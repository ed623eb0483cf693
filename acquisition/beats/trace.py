"""An ECG made ready for the detector: free of mains hum, at one scale and about one rate."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pulseprior.acquisition.beats.series import Values, bridged, filtered, runs, windows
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
    resolution: float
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
    cycles = [_one_cycle(dense_hz / _alias_hz(hz, rate_hz)) for hz in MAINS_HZ]
    kernel = np.convolve(cycles[0], cycles[1])
    smooth = filtered(np.repeat(raw, repeats) if repeats > 1 else raw, kernel, step)
    return Trace(
        raw=raw,
        raw_rate_hz=rate_hz,
        raw_origin_s=-pad / rate_hz,
        smooth=smooth,
        rate_hz=dense_hz / step,
        origin_s=-pad / rate_hz + (len(kernel) - repeats) / 2 / dense_hz,
        duration_s=len(ecg) / rate_hz,
        resolution=_resolution(raw[pad:-pad], rate_hz),
        lost=lost,
        flat=flat,
    )


def mains_hum(values: Values, rate_hz: float, lead_in: int = 0) -> Floats:
    """The hum in `values`, and in as many samples before them as `lead_in` says."""
    harmonics_hz = [3 * hz for hz in MAINS_HZ if 3 * hz < 0.45 * rate_hz]
    cycles = np.outer(np.arange(-lead_in, len(values)) / rate_hz, [*MAINS_HZ, *harmonics_hz])
    waves = np.hstack([np.cos(2 * np.pi * cycles), np.sin(2 * np.pi * cycles)])
    # Differences keep the slow waves out of the fit, and reweighting keeps a QRS complex out.
    design, change = np.diff(waves[lead_in:], axis=0), np.diff(values)
    weighted = design.T
    for _ in range(3):
        normal = weighted @ design
        normal += 1e-7 * normal.trace() * np.eye(len(normal))
        fit = np.linalg.solve(normal, weighted @ change)
        misfit = np.abs(change - design @ fit)
        weighted = design.T / (1 + 1.5 * misfit / (misfit.mean() or 1)) ** 2
    return np.asarray(waves @ fit)


def _padded(ecg: Values, pad: int, rate_hz: float) -> Values:
    """Centred, scaled, and continued at both ends with its hum: hum that stops looks like a QRS."""
    raw = np.empty(len(ecg) + 2 * pad, np.float32)
    body = raw[pad:-pad]
    centre = np.median(ecg[:: len(ecg) // 200 + 1].astype(np.float64))
    np.subtract(ecg, centre, out=body, casting="same_kind")
    body /= max(body.max(), -body.min()) or 1
    for inward in (raw, raw[::-1]):
        hum = mains_hum(inward[pad : 2 * pad], rate_hz, lead_in=pad)
        inward[:pad] = inward[pad] + hum[:pad] - hum[pad]
    return raw


def _resolution(values: Values, rate_hz: float) -> float:
    """The digitiser's step: the least difference among values from all over and from both peaks."""
    peaks = windows(values, np.array([values.argmax(), values.argmin()]), int(rate_hz // 4))
    steps = np.diff(np.sort(np.append(values[:: len(values) // 500 + 1], peaks)))
    return float(steps[steps > 0].min(initial=1))


def _one_cycle(samples: float) -> Floats:
    """A mean over one cycle of the mains, which cancels it and its harmonics."""
    reach = max(int(np.ceil(samples / 2 - 0.5)), 1)
    cosine = np.cos(2 * np.pi * np.arange(-reach, reach + 1) / samples)
    kernel = np.ones(2 * reach + 1)
    kernel[[0, -1]] = -cosine[1:-1].sum() / (2 * cosine[0])
    return np.asarray(kernel / kernel.sum())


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
