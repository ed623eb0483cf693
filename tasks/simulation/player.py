"""Plays a session from what is on the screen, with the participant's keys and nothing else."""

from __future__ import annotations

import math
from dataclasses import replace
from random import Random

from pulseprior.events import PRACTICE, REST
from pulseprior.protocols.sequences import separation
from pulseprior.tasks.blocks import BREATH_HOLD
from pulseprior.tasks.marker import hold_for
from pulseprior.tasks.ports import Hands, KeyEvent, PointerEvent, Stage
from pulseprior.tasks.screens import DOUBLE_PRESS_S
from pulseprior.tasks.simulation.mind import Mind
from pulseprior.tasks.views import SLIDER_SPAN, Block, Choice, Page, Scene, Slider, View

PRESS_S = 0.015
REACTION_S = 0.02
READING_S = DOUBLE_PRESS_S + 0.03
TAP_HOLD_S = 0.06
PRACTICE_LAG_S = 0.25
LOOK_AHEAD_S = 2.0
"""Taps are handed over this early, so that a slow frame makes none of them late."""
LOST_AFTER_S = 3.0
MOST_SINGLE_STEPS = 9


def played_by(stage: Stage, mind: Mind, hands: Hands, seed: int) -> Stage:
    player = Player(stage, mind, hands, seed)
    return replace(stage, display=player, keys=player)


class Player:
    """Stands between the task and its display and keys.

    It acts only once its last presses have come back through the keyboard, and then looks again
    at where the marker is. So a slow machine makes it slower, but never changes an answer.
    """

    def __init__(self, stage: Stage, mind: Mind, hands: Hands, seed: int) -> None:
        self._stage, self._keys, self._mind, self._hands = stage, stage.key_map, mind, hands
        self._rng = Random(seed)
        self._unseen = 0
        self._free_s = -math.inf
        self._goal: float | None = None
        self._confidence = 0.0
        self._block_start_s: float | None = None
        self._taps_s: list[float] = []

    def show(self, view: View, until_s: float) -> float:
        display, now_s = self._stage.display, self._stage.now()
        if isinstance(view, Block) and view.start_s is not None:
            return display.show(view, min(until_s, self._tap(view, view.start_s, now_s)))
        if now_s > self._free_s + LOST_AFTER_S:
            self._unseen = 0
        if not self._unseen and _wants_answer(view):
            shown_s = display.show(view, now_s)  # a press before the view is up would not count
            self._free_s = max(self._free_s, self._stage.now() + REACTION_S)
            self._answer(view)
            display.show(view, min(until_s, self._free_s))
            return shown_s
        waiting = self._unseen and self._free_s > now_s
        return display.show(view, min(until_s, self._free_s) if waiting else until_s)

    def poll(self) -> list[KeyEvent]:
        events = self._stage.keys.poll()
        self._unseen = max(0, self._unseen - sum(not event.down for event in events))
        return events

    def pointer(self) -> list[PointerEvent]:
        self._stage.display.pointer()
        return []

    def count_frames(self) -> tuple[int, int]:
        return self._stage.display.count_frames()

    def _answer(self, view: View) -> None:
        if isinstance(view, Scene):
            self._predict(view)
        elif isinstance(view, Slider):
            if self._goal is None:
                is_rating = view.subject == "rating"
                self._goal = round(self._rng.triangular(20, 80) if is_rating else self._confidence)
            self._mark(view.position, self._goal, SLIDER_SPAN)
        elif isinstance(view, Choice):
            if self._goal is None:
                drawn = self._rng.randrange(len(view.options))
                self._goal = drawn if view.right is None else view.right
            self._mark(view.position, self._goal, view.last, glides=False)
        else:
            self._free_s += READING_S
            self._press(self._keys.confirm if isinstance(view, Page) else self._keys.tap)

    def _predict(self, scene: Scene) -> None:
        step, outcomes = scene.step, scene.outcomes or ()
        if self._goal is None:
            wanted = round(self._mind.predict(outcomes, step.scale, step.circular))
            self._goal = wanted if step.circular else min(max(wanted, 0), step.scale[1])
            if step.confidence != "none":
                confidence = self._mind.confidence(outcomes, step.scale, step.circular)
                self._confidence = min(max(confidence, 0), 100)
        if distance := separation(step, scene.position or 0, self._goal):
            self._move(round(distance), step.scale[1])
        else:
            sure_s = self._confidence / 100 * step.full_confidence_s
            self._confirm(max(PRESS_S, sure_s if step.confidence == "press" else 0))

    def _mark(self, position: float | None, goal: float, span: int, glides: bool = True) -> None:
        if position is None:  # the first step of a press only shows the marker, in the middle
            distance = round(goal - span // 2)
            self._move(distance + (1 if distance >= 0 else -1), span, glides)
        elif position != goal:
            self._move(round(goal - position), span, glides)
        else:
            self._confirm(PRESS_S)

    def _move(self, distance: int, span: float, glides: bool = True) -> None:
        key = self._keys.right if distance > 0 else self._keys.left
        if glides and abs(distance) > MOST_SINGLE_STEPS:
            self._press(key, hold_for(abs(distance), span))
        else:
            for _ in range(abs(distance)):
                self._press(key)

    def _confirm(self, hold_s: float) -> None:
        self._goal = None
        self._press(self._keys.confirm, hold_s)

    def _press(self, key: str, hold_s: float = PRESS_S) -> None:
        at_s = self._free_s + PRESS_S
        self._hands.press(key, at_s, hold_s)
        self._unseen += 1
        self._free_s = at_s + hold_s

    def _tap(self, block: Block, start_s: float, now_s: float) -> float:
        """Hand over the taps that are nearly due, and return when to look again."""
        if start_s != self._block_start_s:
            self._block_start_s, end_s = start_s, start_s + block.duration_s
            if block.condition in (REST, PRACTICE):
                wanted = [tone_s + PRACTICE_LAG_S for tone_s in block.tones_s]
            else:
                wanted = list(self._mind.taps(block.condition, start_s, end_s, block.tones_s))
            self._taps_s = sorted((t for t in wanted if now_s < t < end_s), reverse=True)
        while self._taps_s and self._taps_s[-1] <= now_s + LOOK_AHEAD_S:
            at_s = self._taps_s.pop()
            gap_s = self._taps_s[-1] - at_s if self._taps_s else math.inf
            self._free_s = at_s - PRESS_S
            self._press(self._keys.tap, min(TAP_HOLD_S, gap_s / 2))
        return self._taps_s[-1] - LOOK_AHEAD_S / 4 if self._taps_s else math.inf


def _wants_answer(view: View) -> bool:
    if isinstance(view, Scene):
        return view.outcomes is not None
    if isinstance(view, Page):
        return bool(view.button)
    if isinstance(view, Block):
        return view.condition == BREATH_HOLD
    return True
