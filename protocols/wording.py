"""Every word that a participant reads. On a page, the first line is the title."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from pulseprior.errors import UserError
from pulseprior.protocols.steps import N_QUESTIONS
from pulseprior.protocols.tomlfile import load_toml
from pulseprior.records import Record

LANGUAGES = Path(__file__).parent / "languages"
KEY_BLANKS = ("tap", "confirm", "left", "right", "stop", "quit", "escape")
MAX_TEXT_LENGTH = 1200
_BLANK = re.compile(r"\{([^{}\n]*)\}")


def fill(text: str, values: dict[str, object]) -> str:
    return _BLANK.sub(lambda blank: str(values.get(blank[1], blank[0])), text)


def _blanks(*own: str) -> AfterValidator:
    def check(text: str) -> str:
        if not 1 <= len(text.strip()) <= MAX_TEXT_LENGTH:
            raise ValueError(f"this has {len(text)} letters. Write 1 to {MAX_TEXT_LENGTH}.")
        for name in _BLANK.findall(text):
            if name not in own + KEY_BLANKS:
                known = ", ".join(f"{{{known}}}" for known in own + KEY_BLANKS)
                raise ValueError(f"{{{name}}} cannot be filled in here. Use one of {known}.")
        return text.strip()

    return AfterValidator(check)


Text = Annotated[str, _blanks()]
Timed = Annotated[str, _blanks("seconds")]
Scored = Annotated[str, _blanks("score")]
Stakes = Annotated[str, _blanks("points", "endowment")]


class General(Record):
    next: Text
    back: Text
    start: Text
    paused: Text
    confirm_stop: Text
    goodbye: Text
    rest: Timed
    slider_hint: Text
    choice_hint: Text
    questionnaire: Text
    decline: Text


class Tapping(Record):
    introduction: Text
    practice: Text
    practice_running: Text
    practice_failed: Text
    guessing: Timed
    tone: Timed
    no_guessing: Timed
    breath_safety: Text
    breath_hold: Timed
    breath_start: Text
    breath_rest: Text
    eyes_closed: Text
    eyes_open: Text
    accuracy: Text
    difficulty: Text
    intensity: Text
    tone_intensity: Text
    lowest: Text
    highest: Text


class Games(Record):
    press_confidence: Text
    scale_confidence: Text
    bonus_rule: Annotated[str, _blanks("cap", "currency")]
    visible_practice: Text
    hidden_practice: Text
    check: Text
    right_answer: Text
    wrong_answer: Annotated[str, _blanks("answer")]
    check_again: Text
    check_failed: Text
    begin: Text
    fresh_start: Scored
    resume: Scored
    pause: Scored
    end: Scored
    bonus: Annotated[str, _blanks("amount", "currency")]
    score: Scored
    practice: Text
    hint: Text
    hold_hint: Text
    too_slow: Text
    how_sure: Text
    unsure: Text
    sure: Text


class Question(Record):
    text: Text
    right: Text
    wrong: tuple[Text, ...] = Field(min_length=1, max_length=3)


class Story(Record):
    source: Text
    noise: Text
    change: Text
    aim: Text
    error: Text
    questions: tuple[Question, ...] = Field(min_length=N_QUESTIONS, max_length=N_QUESTIONS)


class Points(Record):
    """How each condition pays."""

    alien: Stakes
    circle: Stakes
    gain: Stakes
    loss: Stakes


class Wording(Record):
    keys: dict[str, Text]
    general: General
    tapping: Tapping
    games: Games
    points: Points
    alien: Story
    helicopter: Story
    circle: Story


def languages() -> list[str]:
    return sorted(path.stem for path in LANGUAGES.glob("*.toml"))


def wording_file(path: Path) -> Path:
    """A shipped language, such as `de`, or else the lab's own file."""
    if path.name.lower() in languages():
        return LANGUAGES / f"{path.name.lower()}.toml"
    if not path.is_file():
        raise UserError(f"there is no file {path}. Name one, or use {' or '.join(languages())}.")
    return path


def read_wording(path: Path) -> Wording:
    return load_toml(wording_file(path), Wording)
