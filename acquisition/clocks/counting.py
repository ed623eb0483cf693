"""Brief losses in a stream whose device stamps every sample from its own count."""

from __future__ import annotations

import numpy as np

from pulseprior.acquisition.clocks.envelope import Indexes
from pulseprior.signals import Floats

_LONGEST_S = 0.25
"""A longer loss is left to the envelope, which cannot miss it."""
_RATE_ERROR = 0.02
_EXACT, _ROUNDED = 0.02, 0.4
"""How far a step may be from a whole number of periods."""
_TOO_MANY_FOR_CHANCE = 20


def counted_places(stamps: Floats, nominal_hz: float) -> Indexes | None:
    """Each sample's place once the lost ones are counted too.

    None if none were lost, or if the stamps do not show it: a sample that is only late is followed
    by a step shorter than the period, and a lost one never is.
    """
    steps = np.diff(stamps)
    if len(steps) < _TOO_MANY_FOR_CHANCE or not 0 < 1.4 * steps.min() < steps.max():
        return None
    usual_s = np.quantile(steps[:: len(steps) // 5000 + 1], 0.5, method="lower")
    period_s = steps[np.abs(steps - usual_s) < 0.4 * usual_s].mean()
    if nominal_hz and abs(period_s * nominal_hz - 1) > _RATE_ERROR:
        return None
    periods = np.where(steps > _LONGEST_S, 1, steps / period_s)
    strides = np.maximum(np.rint(periods), 1)
    n_losses = np.count_nonzero(strides > 1)
    tolerance = _ROUNDED if n_losses >= _TOO_MANY_FOR_CHANCE else _EXACT
    if not n_losses or np.abs(periods - strides).max() > tolerance:
        return None
    # Mostly holes is no loss but a sender that pauses, and would fill the memory.
    return np.append(0, strides.astype(np.intp).cumsum()) if strides.mean() < 2 else None
