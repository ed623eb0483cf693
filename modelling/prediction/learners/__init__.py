"""The models of prediction, one to a file. List a new one here, and it is fitted with the rest."""

from __future__ import annotations

from pulseprior.errors import UserError
from pulseprior.modelling.prediction.learner import Learner
from pulseprior.modelling.prediction.learners.change_point import CHANGE_POINT
from pulseprior.modelling.prediction.learners.constant_rate import CONSTANT_RATE
from pulseprior.modelling.prediction.learners.hgf import FIXED_THETA, HGF, OMEGA_ONLY

LEARNERS = {
    learner.name: learner for learner in (HGF, FIXED_THETA, OMEGA_ONLY, CONSTANT_RATE, CHANGE_POINT)
}


def find_learner(model: str | Learner) -> Learner:
    if isinstance(model, Learner):
        return model
    if model not in LEARNERS:
        raise UserError(f"There is no model {model!r}. Choose one of {', '.join(LEARNERS)}.")
    return LEARNERS[model]
