"""The delay of a loop cable, from the times of the pulses sent and the channel that got them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pulseprior.errors import UserError
from pulseprior.signals import Channel, Floats

LONGEST_DELAY_S = 1.0
QUIET_BEFORE_S = 0.05
MOST_SCATTER_S = 0.003
"""How far, beyond one sample, a pulse may lie from the others and still count."""
LEAST_FOUND_SHARE = 0.75


@dataclass(frozen=True)
class LoopDelay:
    seconds: float
    standard_error_s: float
    n_found: int
    n_sent: int


def loop_delay(sent_s: Floats, channel: Channel, name: str) -> LoopDelay:
    """Pulses must be unevenly spaced, so that only one shift lines them all up."""
    edges_s = pulse_onsets(channel, len(sent_s))
    if not LEAST_FOUND_SHARE * len(sent_s) <= len(edges_s) <= 2 * len(sent_s):
        raise UserError(
            f"{len(sent_s)} pulses were sent, but the {name} channel shows {len(edges_s)}. Check "
            f"the loop cable, its level, and [channels.{name}] in the rig file."
        )
    lags_s = np.subtract.outer(edges_s, sent_s).ravel()
    lags_s = lags_s[np.abs(lags_s) <= LONGEST_DELAY_S]
    reach_s = MOST_SCATTER_S + 1 / channel.rate_hz
    agree = np.abs(np.subtract.outer(lags_s, lags_s)) <= reach_s
    found_s = lags_s[agree[agree.sum(axis=1).argmax()]] if len(lags_s) else lags_s
    if len(found_s) < LEAST_FOUND_SHARE * len(sent_s):
        raise UserError(
            f"The {name} loop has no steady delay under {LONGEST_DELAY_S:g} s: only {len(found_s)} "
            f"of {len(sent_s)} pulses agree within {1000 * reach_s:.0f} ms. Use wired devices, "
            "close other programs, and try again."
        )
    # A pulse that the system held up must not pull the mean.
    middle_s = np.median(found_s)
    found_s = found_s[np.abs(found_s - middle_s) <= max(1 / channel.rate_hz, 2 * found_s.std())]
    error_s = float(found_s.std(ddof=1) / np.sqrt(len(found_s)))
    return LoopDelay(float(found_s.mean()), error_s, len(found_s), len(sent_s))


def pulse_onsets(channel: Channel, n_expected: int) -> Floats:
    """When each pulse or burst, of either sign, reaches half its height after a quiet spell."""
    finite = channel.samples[np.isfinite(channel.samples)]
    if len(finite) <= n_expected:
        return np.empty(0)
    size = np.abs(channel.samples - np.median(finite))
    peak = np.sort(size[np.isfinite(size)])[-n_expected]
    if peak == 0:
        return np.empty(0)
    half = np.median(size[size > peak / 2]) / 2
    # A lost stretch is not known to be quiet, and a pulse may have begun in it.
    loud = np.flatnonzero(~(size < half))
    first = loud[np.diff(loud, prepend=0) > QUIET_BEFORE_S * channel.rate_hz]
    first = first[np.isfinite(size[first])]
    return channel.time_at(first - (size[first] - half) / (size[first] - size[first - 1]))
