"""Taps as the models would make them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pulseprior.modelling.tapping.block import TappingBlock
from pulseprior.modelling.tapping.models import tap_chances
from pulseprior.modelling.tapping.windows import window_times
from pulseprior.signals import Floats

# The models say only which window. Its middle half keeps two presses a finger's lift apart.
PLACE_IN_WINDOW = (0.25, 0.75)


def simulate_taps(block: TappingBlock, point: Sequence[float], rng: np.random.Generator) -> Floats:
    """From logit IP and logit pHB, and for the learning model log b0 as well."""
    starts, ends = window_times(block, block.delay_s)
    chances = np.fromiter(tap_chances(np.arange(len(starts)) % 2, np.array(point)), float)
    times: Floats = starts + rng.uniform(*PLACE_IN_WINDOW, len(starts)) * (ends - starts)
    return times[rng.random(len(starts)) < chances]
