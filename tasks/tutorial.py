"""Teaching a game: illustrated pages, and the questions that show whether they were understood."""

from __future__ import annotations

from dataclasses import replace
from random import Random

from pulseprior.events import Comprehension
from pulseprior.protocols.steps import GameStep
from pulseprior.protocols.wording import Story
from pulseprior.tasks import payout
from pulseprior.tasks.presenter import Presenter
from pulseprior.tasks.screens import choose, read
from pulseprior.tasks.views import Page, Result, Scene

_SCATTER_SDS = (-1.7, -0.9, -0.3, 0.2, 0.8, 1.6)


def explain(presenter: Presenter, step: GameStep, condition: str, stakes_page: Page) -> None:
    story: Story = getattr(presenter.wording, step.task)
    words, span = presenter.wording.games, step.scale[1]
    here, there = 0.3 * span, 0.72 * span
    scatter = tuple(here + z * 0.07 * span for z in _SCATTER_SDS)
    scene = Scene(step, condition)
    missed = Result(0.45 * span, 0.62 * span, 0)
    pages = [
        Page(story.source, replace(scene, source=here, scatter=scatter[3:4])),
        Page(story.noise, replace(scene, source=here, scatter=scatter)),
        Page(story.change, replace(scene, source=there, earlier_source=here)),
        Page(story.aim, replace(scene, position=0.45 * span)),
        Page(story.error, replace(scene, position=0.45 * span, result=missed)),
    ]
    if step.confidence == "press":
        pages.append(Page(words.press_confidence, replace(scene, position=there, confidence=0.7)))
    elif step.confidence == "scale":
        pages.append(Page(words.scale_confidence, "line"))
    read(presenter, "tutorial", *pages, stakes_page)


def stakes(
    presenter: Presenter, step: GameStep, condition: str, endowment: int, currency: str
) -> Page:
    text = getattr(presenter.wording.points, condition)
    if step.bonus_cap and step.bonus_per_point:
        text += "\n" + presenter.wording.games.bonus_rule
    text = presenter.say(
        text,
        points=payout.STAKE,
        endowment=endowment,
        cap=f"{step.bonus_cap:.2f}",
        currency=currency,
    )
    position = 0.6 * step.scale[1]
    outcome = position + (3 * step.reach if condition == "loss" else 0)
    result = Result(position, outcome, payout.points(step, condition, position, outcome))
    return Page(text, Scene(step, condition, position, result=result, flight=1))


def check_comprehension(
    presenter: Presenter, step: GameStep, index: int, attempt: int, rng: Random
) -> bool:
    story: Story = getattr(presenter.wording, step.task)
    words = presenter.wording.games
    read(presenter, "comprehension", Page(words.check, "list"), then_start=True)
    n_correct = 0
    for place, question in enumerate(story.questions):
        right = presenter.say(question.right)
        options = sorted([right, *map(presenter.say, question.wrong)], key=lambda _: rng.random())
        text, progress = presenter.say(question.text), place / len(story.questions)
        chosen = choose(presenter, text, options, progress, right=options.index(right))
        if options[int(chosen.value)] == right:
            n_correct += 1
            read(presenter, "right_answer", Page(words.right_answer, "tick"))
        else:
            correction = presenter.say(words.wrong_answer, answer=right)
            read(presenter, "wrong_answer", Page(correction, "list"))
    passed = n_correct >= step.pass_mark
    presenter.emit(
        Comprehension(
            t=presenter.now(),
            step=index,
            attempt=attempt,
            n_correct=n_correct,
            n_questions=len(story.questions),
            passed=passed,
        )
    )
    return passed
