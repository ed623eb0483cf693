"""What a simulated participant decides. The player turns it into key presses."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Protocol


class Mind(Protocol):
    def taps(
        self, condition: str, start_s: float, end_s: float, tones_s: Sequence[float]
    ) -> Sequence[float]:
        """When to press in one run of a tapping block."""

    def predict(
        self, outcomes: Sequence[float], scale: tuple[float, float], circular: bool
    ) -> float:
        """The next prediction, given the block's outcomes so far. Asked once a trial."""

    def confidence(
        self, outcomes: Sequence[float], scale: tuple[float, float], circular: bool
    ) -> float:
        """From 0 to 100, in the prediction just made."""


class PlainMind:
    """Enough to get through a protocol: it taps steadily, and expects the last outcome again."""

    def taps(
        self, condition: str, start_s: float, end_s: float, tones_s: Sequence[float]
    ) -> Sequence[float]:
        return [t + 0.25 for t in tones_s or range(math.ceil(start_s), math.ceil(end_s))]

    def predict(
        self, outcomes: Sequence[float], scale: tuple[float, float], circular: bool
    ) -> float:
        return outcomes[-1] if outcomes else 0.4 * scale[1]

    def confidence(
        self, outcomes: Sequence[float], scale: tuple[float, float], circular: bool
    ) -> float:
        return 60
