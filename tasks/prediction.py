"""Predictive inference, as in Mikus et al. (2024): the one logic of all three games.

Outcomes scatter around a hidden source that now and then moves. On each trial the participant
predicts the next outcome, sees it beside their prediction, and earns points for being close.
Before that come a tutorial, practice with the source visible and then hidden, and a check.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from random import Random

from pulseprior.events import Bonus, Comprehension, PredictionStart, Trial
from pulseprior.protocols.sequences import SequenceBlock, practice_draws
from pulseprior.protocols.steps import GameStep
from pulseprior.tasks import payout, tutorial
from pulseprior.tasks.history import History
from pulseprior.tasks.presenter import Presenter, StepSkipped
from pulseprior.tasks.screens import read
from pulseprior.tasks.trial import predict, show_outcome
from pulseprior.tasks.views import Page, Result, Scene

PRACTICE_BLOCK = 0


@dataclass
class Game:
    presenter: Presenter
    history: History
    index: int
    step: GameStep
    blocks: list[SequenceBlock]
    currency: str
    rng: Random
    _trials: list[Trial] = field(default_factory=list)
    _scores: dict[str, float] = field(default_factory=dict)
    _opened: str = ""

    def run(self) -> None:
        self._trials = self.history.of(Trial, self.index)
        self._scores = {t.condition: t.score or 0 for t in self._trials if not t.practice}
        try:
            if not self._scores:
                self._teach()
            for block in self.blocks:
                if len(self._done(block)) < len(block.draws):
                    self._announce(block)
                    self._play(block)
        except StepSkipped:
            self._pay()
            raise
        amount, words = self._pay(), self.presenter.wording.games
        text = words.end + (f"\n{words.bonus}" if amount else "")
        self._read("end", text, "cup", amount=f"{amount:.2f}", currency=self.currency)

    def _teach(self) -> None:
        presenter, step, words = self.presenter, self.step, self.presenter.wording.games
        condition = self.blocks[0].condition
        checks = self.history.of(Comprehension, self.index)
        if any(check.passed for check in checks):
            return
        if step.tutorial:
            tutorial.explain(presenter, step, condition)
        for name, n_trials in (
            ("visible", step.visible_practice),
            ("hidden", step.hidden_practice),
        ):
            if n_trials:
                text = getattr(words, f"{name}_practice")
                source = step.scale[1] / 3 if name == "visible" else None
                self._read(f"{name}_practice", text, Scene(step, condition, source=source))
                first = 1 + sum(trial.practice for trial in self._trials)
                draws = practice_draws(step, n_trials, name)
                self._play(
                    SequenceBlock(condition, PRACTICE_BLOCK, first, draws), name == "visible"
                )
        if not step.pass_mark:
            return
        for attempt in range(len(checks) + 1, step.attempts + 1):
            if tutorial.check_comprehension(presenter, step, self.index, attempt, self.rng):
                return
            if attempt < step.attempts:
                read(presenter, "check_again", Page(words.check_again, "list"))
                tutorial.explain(presenter, step, condition)
        read(presenter, "check_failed", Page(words.check_failed, "pause"))

    def _announce(self, block: SequenceBlock) -> None:
        """Only a new block is called a fresh start. A break or a resumed session is not."""
        presenter, words, condition = self.presenter, self.presenter.wording.games, block.condition
        if self._done(block):
            self._read("resume", words.resume, "flag")
            return
        text = words.fresh_start if self._scores else words.begin
        pages = [Page(presenter.say(text, score=self._total()), "flag")]
        if condition not in self._scores:
            n_trials = sum(len(b.draws) for b in self.blocks if b.condition == condition)
            endowment = self._scores[condition] = payout.endowment(condition, n_trials)
            pages.append(tutorial.stakes(presenter, self.step, condition, endowment, self.currency))
        read(presenter, "block", *pages, condition=condition, then_start=True)

    def _play(self, block: SequenceBlock, source_visible: bool = False) -> None:
        presenter, step, words = self.presenter, self.step, self.presenter.wording.games
        practice, condition = block.block == PRACTICE_BLOCK, block.condition
        if self._opened != condition:
            self._opened = condition
            presenter.emit(
                PredictionStart(
                    t=presenter.now(), condition=condition, scale=step.scale, circular=step.circular
                )
            )
        done = self._done(block)
        last = _result(done[-1]) if done else None
        position = last.prediction if last else None
        if position is None:
            position = 0 if step.circular else step.scale[1] / 2
        score = payout.endowment(condition, len(block.draws))
        if not practice:
            score = int(self._scores[condition])
        outcomes = tuple(draw.outcome for draw in block.draws)
        label = presenter.say(words.practice) if practice else ""
        hint = presenter.say(words.hold_hint if step.confidence == "press" else words.hint)
        presenter.stage.display.count_frames()

        for place in range(len(done), len(block.draws)):
            if not practice and place > len(done) and step.break_every:  # noqa: SIM102
                if place % step.break_every == 0:
                    self._read("break", words.pause, "pause")
            presenter.hold_if_paused()
            draw = block.draws[place]
            asking = Scene(
                step,
                condition,
                position,
                source=draw.true_mean if source_visible else None,
                result=last,
                score=presenter.say(words.score, score=score),
                label=label,
                progress=place / len(block.draws),
                hint=hint if practice or place == len(done) else "",
                outcomes=outcomes[:place],
            )
            made = predict(presenter, asking)
            points = payout.points(step, condition, made.position, draw.outcome)
            last = Result(made.position, draw.outcome, points)
            score += points
            trial = Trial(
                t=0,
                step=self.index,
                condition=condition,
                block=block.block,
                trial=block.first_trial + place,
                practice=practice,
                outcome=draw.outcome,
                prediction=made.position,
                confidence=made.confidence,
                onset_s=made.onset_s,
                response_time_s=made.response_time_s,
                press_s=made.press_s,
                start_position=position,
                true_mean=draw.true_mean,
                true_sd=draw.true_sd,
                hazard=draw.hazard,
                change_point=draw.change_point,
                points=points,
                score=score,
            )
            position = made.marker
            feedback = Scene(
                step,
                condition,
                position,
                source=asking.source,
                result=last,
                flight=0,
                score=asking.score,
                label=label,
                progress=asking.progress,
                hint=presenter.say(words.too_slow) if made.position is None else "",
            )
            show_outcome(presenter, feedback, partial(self._record, trial))
        presenter.report_frames(
            f"{condition}, {f'block {block.block}' if block.block else 'practice'}"
        )

    def _record(self, trial: Trial, outcome_onset_s: float) -> None:
        self._trials.append(trial.model_copy(update={"t": outcome_onset_s}))
        self.presenter.emit(self._trials[-1])
        if not trial.practice:
            self._scores[trial.condition] = trial.score or 0

    def _done(self, block: SequenceBlock) -> list[Trial]:
        if block.block == PRACTICE_BLOCK:
            return []
        return [t for t in self._trials if (t.condition, t.block) == (block.condition, block.block)]

    def _total(self) -> int:
        return int(sum(self._scores.values()))

    def _pay(self) -> float:
        """A game that was left early pays for the trials that were played."""
        played = [trial for trial in self._trials if not trial.practice]
        counts = Counter(trial.condition for trial in played)
        endowed = sum(payout.endowment(condition, n) for condition, n in counts.items())
        amount = payout.bonus(self.step, endowed + sum(trial.points or 0 for trial in played))
        if not self.history.of(Bonus, self.index):
            self.presenter.emit(
                Bonus(
                    t=self.presenter.now(), step=self.index, amount=amount, currency=self.currency
                )
            )
        return amount

    def _read(self, name: str, text: str, picture: str | Scene, **values: object) -> None:
        page = Page(self.presenter.say(text, score=self._total(), **values), picture)
        read(self.presenter, name, page, then_start=name != "end")


def _result(trial: Trial) -> Result:
    return Result(trial.prediction, trial.outcome, int(trial.points or 0))
