"""The delta rule: every error moves the belief by the same share."""

from __future__ import annotations

from types import ModuleType
from typing import NamedTuple

from pulseprior.modelling.parameters import Parameter
from pulseprior.modelling.prediction.learner import Array, Learner, Values


class Belief(NamedTuple):
    mu_x: Array
    learning_rate: Array = 1.0


def step(xp: ModuleType, old: Belief, error: Array, values: Values) -> Belief:
    rate = 1 / (1 + xp.exp(-values["logit_rate"]))
    return Belief(old.mu_x + rate * error, rate)


CONSTANT_RATE = Learner(
    name="constant_rate",
    title="Constant learning rate",
    parameters=(Parameter("logit_rate", 0.0, 3.0),),
    start=Belief,
    step=step,
)
