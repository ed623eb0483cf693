"""The filter's likelihood for all sessions at once, compiled once for each size of cohort."""

from __future__ import annotations

import jax
import numpy as np

from pulseprior.modelling.prediction.learner import Array
from pulseprior.modelling.prediction.learners.hgf import HGF
from pulseprior.modelling.prediction.likelihood import squared_errors
from pulseprior.modelling.prediction.packing import Packed
from pulseprior.modelling.sampler.compiling import compiled
from pulseprior.signals import Floats


class SessionErrors:
    def __init__(self, packed: Packed) -> None:
        self.n_scored = packed.n_scored
        self._circular = packed.circular
        with jax.enable_x64(True):
            self._trials = jax.device_put(
                (packed.outcome, packed.prediction, packed.scored, packed.fresh, packed.length)
            )

    def __call__(self, values: Floats) -> Floats:
        """Sums of squared errors at [parameter, point, session]; infinite if the filter fails."""
        errors = _compiled_errors(values[: len(HGF.free)], self._trials, self._circular)
        return np.where(np.isnan(errors), np.inf, errors)


def _errors(free: Array, trials: Array, circular: bool) -> Array:
    outcome, prediction, scored, fresh, length = trials
    packed = Packed(None, outcome, prediction, scored, fresh, length, circular, length, 1.0)
    return squared_errors(HGF, HGF.values(free), packed)


_compiled_errors = compiled(_errors, "circular")
