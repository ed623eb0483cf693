"""The steps that a protocol can hold. Their defaults are the published designs."""

from __future__ import annotations

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from pulseprior.protocols.labfiles import Items, OwnSequence
from pulseprior.records import Record

Condition = Literal["guessing", "tone", "no_guessing", "breath_hold"]
Confidence = Literal["press", "scale", "none"]
Probability = Annotated[float, Field(ge=0, le=1)]
Trials = Annotated[int, Field(ge=1, le=2000)]
Hazards = Annotated[tuple[Probability, ...], Field(min_length=1, max_length=20)]
NoiseSds = Annotated[
    tuple[Annotated[float, Field(gt=0, le=100)], ...], Field(min_length=1, max_length=2)
]
Count = Annotated[int, Field(ge=0, le=2000)]
Reach = Annotated[float, Field(gt=0, le=150)]
Money = Annotated[float, Field(ge=0, le=1e6)]
Label = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,39}$")]
N_QUESTIONS = 4


class BaseStep(Record):
    repeat: int = Field(default=1, ge=1, le=20)
    counterbalance: Label | None = None
    """Steps that share this name swap places from one participant to the next."""

    @model_validator(mode="before")
    @classmethod
    def _true_is_not_one(cls, settings: object) -> object:
        for name, value in settings.items() if isinstance(settings, dict) else ():
            field = cls.model_fields.get(name)
            if isinstance(value, bool) and field and field.annotation is not bool:
                raise ValueError(f"{name} is not a switch. Give it a value, not true or false.")
        return settings


class RestStep(BaseStep):
    task: Literal["rest"] = "rest"
    duration_s: float = Field(default=180, ge=1, le=3600)

    @property
    def estimate_s(self) -> float:
        return self.duration_s + 15


class TappingStep(BaseStep):
    task: Literal["tapping"] = "tapping"
    conditions: tuple[Condition, ...] = Field(
        default=("guessing", "tone", "no_guessing", "breath_hold"), min_length=1
    )
    duration_s: float = Field(default=60, ge=3, le=600)
    practice: bool = True
    breath_rest_s: float = Field(default=60, ge=0, le=600)

    @model_validator(mode="after")
    def _each_condition_once(self) -> Self:
        if len(set(self.conditions)) < len(self.conditions):
            raise ValueError("a condition is listed twice. List it once, and use repeat.")
        return self

    @property
    def estimate_s(self) -> float:
        return len(self.conditions) * (self.duration_s + 45) + 45 * self.practice


class GameStep(BaseStep):
    """Predictive inference. The three games differ only in these settings and in their scenes."""

    scale: ClassVar[tuple[float, float]]
    circular: ClassVar[bool] = False
    all_or_nothing: ClassVar[bool] = True
    """Whether an outcome is caught or missed, or pays more the closer it lands."""

    task: Literal["alien", "helicopter", "circle"]
    trials: Trials
    hazards: Hazards
    noise_sds: NoiseSds
    noise_switch: Probability = 0.4
    stable_trials: int = Field(default=1, ge=1, le=100)
    sequence: OwnSequence | None = None
    confidence: Confidence
    full_confidence_s: float = Field(default=1.5, ge=0.1, le=10)
    response_limit_s: float = Field(default=15, ge=1, le=600)
    feedback_s: float = Field(default=1, ge=0.1, le=10)
    break_every: Count = 0
    tutorial: bool = True
    visible_practice: Count = 8
    hidden_practice: Count = 8
    pass_mark: int = Field(default=N_QUESTIONS, ge=0, le=N_QUESTIONS)
    attempts: int = Field(default=3, ge=1, le=10)
    reach: Reach
    bonus_per_point: Money = 0.003
    bonus_cap: Money = 5

    @property
    def played_conditions(self) -> tuple[str, ...]:
        return (self.task,)

    @model_validator(mode="after")
    def _sequence_fits(self) -> Self:
        if self.sequence:
            for name in ("trials", "hazards", "noise_sds"):
                if getattr(self, name) != type(self).model_fields[name].default:
                    raise ValueError(f"the sequence file decides {name}. Remove one of them.")
            self.sequence.require_fit(self.scale, len(self.played_conditions))
        return self

    @property
    def n_trials(self) -> int:
        if self.sequence:
            return sum(map(len, self.sequence.blocks(self.sequence.rows[0].visit or 1)))
        return self.trials * len(self.hazards) * len(self.played_conditions)

    @property
    def estimate_s(self) -> float:
        trial_s = self.feedback_s + (2 if self.confidence == "none" else 3)
        n_practice = self.visible_practice + self.hidden_practice
        return (self.n_trials + n_practice) * trial_s + 120 * self.tutorial


class AlienStep(GameStep):
    scale = (0, 100)
    all_or_nothing = False

    task: Literal["alien"] = "alien"
    trials: Trials = 240
    hazards: Hazards = (0.1,)
    noise_sds: NoiseSds = (5, 15)
    stable_trials: int = Field(default=3, ge=1, le=100)
    confidence: Confidence = "press"
    break_every: Count = 60
    reach: Reach = 25


class HelicopterStep(GameStep):
    scale = (0, 300)

    task: Literal["helicopter"] = "helicopter"
    conditions: Literal["both", "gain", "loss"] = "both"
    trials: Trials = 100
    hazards: Hazards = (0.125,)
    noise_sds: NoiseSds = (20,)
    confidence: Confidence = "none"
    break_every: Count = 50
    reach: Reach = 25

    @property
    def played_conditions(self) -> tuple[str, ...]:
        return ("gain", "loss") if self.conditions == "both" else (self.conditions,)


class CircleStep(GameStep):
    scale = (0, 360)
    circular = True

    task: Literal["circle"] = "circle"
    trials: Trials = 75
    hazards: Hazards = (0.025, 0.125, 0.025, 0.125)
    noise_sds: NoiseSds = (12,)
    confidence: Confidence = "scale"
    reach: Reach = 20


class QuestionnaireStep(BaseStep):
    task: Literal["questionnaire"] = "questionnaire"
    name: Label
    items: Items
    options: tuple[Annotated[str, Field(min_length=1, max_length=120)], ...] = Field(
        min_length=2, max_length=11
    )
    instructions: str | None = Field(default=None, max_length=1200)
    first_value: int = Field(default=0, ge=-100, le=100)
    score: Literal["sum", "mean"] = "sum"
    may_decline: bool = True
    max_missing: Count = 0

    @property
    def estimate_s(self) -> float:
        return 15 + 6 * len(self.items)


Step = RestStep | TappingStep | AlienStep | HelicopterStep | CircleStep | QuestionnaireStep
