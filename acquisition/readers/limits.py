"""How large a recording may be."""

from __future__ import annotations

from pathlib import Path

from pulseprior.errors import UserError

MAX_BYTES = 4_000_000_000
MAX_SAMPLES = 400_000_000
"""Over all channels. Three hours of 8 channels at 2000 Hz are 173 million."""
MAX_CHANNELS = 512
MIN_RATE_HZ, MAX_RATE_HZ = 1.0, 100_000.0


def require_size(path: Path, n_channels: int, n_samples: int) -> None:
    if n_channels > MAX_CHANNELS or n_samples > MAX_SAMPLES:
        raise UserError(
            f"{path} is over the limit of {MAX_CHANNELS} channels or {MAX_SAMPLES:,} samples in "
            "all. Export only the channels and the stretch that you need."
        )


def require_rate(path: Path, rate_hz: float) -> float:
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise UserError(
            f"The sampling rate of {path} cannot be {rate_hz:g} Hz. "
            f"Give one from {MIN_RATE_HZ:g} to {MAX_RATE_HZ:g}."
        )
    return rate_hz
