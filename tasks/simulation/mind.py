"""What a simulated participant decides. The player turns it into key presses."""

from __future__ import annotations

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
