"""What is on the screen, without how it looks. Both the art and a simulated player read these."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from pulseprior.protocols.steps import GameStep

NEXT, BACK = 1, -1
SLIDER_SPAN = 100


@dataclass(frozen=True, slots=True)
class Result:
    """How a trial came out. It stays on the screen through the next one."""

    prediction: float | None
    outcome: float
    points: int


@dataclass(frozen=True, slots=True)
class Scene:
    """One moment of a game."""

    step: GameStep
    condition: str
    position: float | None = None
    source: float | None = None
    """The true mean, where the participant may see it."""
    result: Result | None = None
    flight: float | None = None
    """How far the outcome has come, from 0 to 1, while it is being shown."""
    confidence: float | None = None
    scatter: tuple[float, ...] = ()
    earlier_source: float | None = None
    score: str = ""
    label: str = ""
    progress: float | None = None
    hint: str = ""
    outcomes: tuple[float, ...] | None = None
    """The block's outcomes so far, while a prediction is wanted."""


@dataclass(frozen=True, slots=True)
class Page:
    """Its first line is the title. With no `button`, the participant can only wait."""

    text: str = ""
    picture: str | Scene | None = None
    button: str = ""
    back: str = ""
    number: int = 1
    count: int = 1


@dataclass(frozen=True, slots=True)
class Block:
    """A run of a rest or tapping block. `start_s` is None until it is known."""

    condition: str
    text: str
    start_s: float | None = None
    duration_s: float = 0
    tones_s: tuple[float, ...] = ()
    lit: bool = False


@dataclass(frozen=True, slots=True)
class Slider:
    subject: Literal["rating", "confidence"]
    question: str
    lowest: str
    highest: str
    hint: str
    position: float | None = None
    scene: Scene | None = None


@dataclass(frozen=True, slots=True)
class Choice:
    question: str
    options: tuple[str, ...]
    hint: str
    progress: float
    right: int | None = None
    """Never drawn. A simulated player knows the rules of the game."""
    decline: str = ""
    """A way not to answer. It comes after the options, and stands apart from their scale."""
    position: float | None = None

    @property
    def last(self) -> int:
        return len(self.options) - (not self.decline)


View = Page | Block | Slider | Choice | Scene
