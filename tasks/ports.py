"""What task logic is handed instead of libraries. No call here may block."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class KeyEvent:
    key: str
    down: bool
    t: float


class Keys(Protocol):
    def poll(self) -> list[KeyEvent]:
        """Each press and release since the last call, once, in order, without auto-repeat."""


class Hands(Protocol):
    """How a simulated participant works the keys."""

    def press(self, key: str, at_s: float, hold_s: float) -> None: ...


class Speaker(Protocol):
    @property
    def rate_hz(self) -> int: ...

    def play(self, samples: NDArray[np.float32]) -> None:
        """Start one mono buffer as soon as possible, in place of any that is playing."""

    def onset(self) -> float | None:
        """When the backend says that buffer's first sample sounds; None until it has said."""

    def stop(self) -> None: ...


@dataclass(frozen=True)
class Question:
    """Put to the operator before and after each run of a rest or tapping block."""

    moment: Literal["before", "after"]
    condition: str
    run: int


@dataclass(frozen=True)
class Answer:
    """Before a run: `go` or `skip`. After one: `keep`, `repeat` or `skip`."""

    choice: Literal["go", "keep", "repeat", "skip"]
    reason: str = ""


@dataclass(frozen=True)
class Command:
    """What the operator may ask at any moment.

    `pause` holds the task at the next point between blocks or trials, until `continue`.
    `end_block` ends the running block as incomplete. `stop` ends the take.
    """

    action: Literal["pause", "continue", "end_block", "stop"]
    reason: str = ""


class Operator(Protocol):
    def ask(self, question: Question) -> None: ...

    def answer(self) -> Answer | None:
        """The answer to the last question, once, when it has come."""

    def command(self) -> Command | None: ...
