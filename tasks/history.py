"""What earlier takes got done, read back from their events, so that a session can resume."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from pulseprior.events import (
    BlockDecision,
    BlockStart,
    Bonus,
    Comprehension,
    Event,
    ItemAnswer,
    QuestionnaireScores,
    StepEnd,
    Trial,
)

InStep = TypeVar(
    "InStep", BlockDecision, Bonus, Comprehension, ItemAnswer, QuestionnaireScores, StepEnd, Trial
)


class History:
    def __init__(self, events: Sequence[Event]) -> None:
        self._events = events
        self._last_run: dict[str, int] = {}
        for event in events:
            if isinstance(event, BlockStart | BlockDecision):
                last = self._last_run.get(event.condition, 0)
                self._last_run[event.condition] = max(last, event.run)

    def of(self, kind: type[InStep], step: int) -> list[InStep]:
        return [event for event in self._events if isinstance(event, kind) and event.step == step]

    def settled_conditions(self, step: int) -> set[str]:
        return {d.condition for d in self.of(BlockDecision, step) if d.choice != "repeat"}

    def undecided_runs(self) -> list[BlockStart]:
        decided = {(e.condition, e.run) for e in self._events if isinstance(e, BlockDecision)}
        starts = [event for event in self._events if isinstance(event, BlockStart)]
        return [start for start in starts if (start.condition, start.run) not in decided]

    def has_started(self, condition: str, step: int) -> bool:
        return any(
            isinstance(event, BlockStart) and (event.condition, event.step) == (condition, step)
            for event in self._events
        )

    def next_run(self, condition: str) -> int:
        """Takes a new number each time. Runs count on through takes and repeated steps."""
        self._last_run[condition] = self._last_run.get(condition, 0) + 1
        return self._last_run[condition]
