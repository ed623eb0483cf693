"""A sweep: every kind of move, in turn, over a set of chains."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from pulseprior.modelling.prediction.packing import Packed
from pulseprior.modelling.sampler import jumps
from pulseprior.modelling.sampler.chains import Chains
from pulseprior.modelling.sampler.drags import Drag
from pulseprior.modelling.sampler.glide import Glide
from pulseprior.modelling.sampler.hierarchy import ETA, NO_TILT, OMEGA, Group, Hierarchy
from pulseprior.modelling.sampler.history import WARM_UP
from pulseprior.modelling.sampler.likelihood import SessionErrors
from pulseprior.modelling.sampler.survey import Survey
from pulseprior.modelling.sampler.walks import Walks
from pulseprior.signals import Floats

WALKS_TUNED_EVERY = 10


def tuning_rate(n_sweeps: int) -> float:
    """Tuning remembers about the last third of the run, and so forgets the start."""
    return 3 / (n_sweeps + 70)


class Runner:
    """Sweeps over a set of chains."""

    def __init__(self, chains: Chains) -> None:
        self.chains = chains
        self._n_sweeps = 0
        n_fields = 3 if chains.hierarchy.n_repeats.any() else 2
        self._drags = [Drag.untuned(parameter, n_fields) for parameter in (OMEGA, ETA)]
        self._walks, self._glide = Walks.untuned(chains), Glide.untuned(chains)

    @classmethod
    def starting(
        cls, starts: Floats, hierarchy: Hierarchy, packed: Packed, survey: Survey, random: Generator
    ) -> Runner:
        return cls(Chains.around(starts, hierarchy, SessionErrors(packed), survey, random))

    def run(
        self, n_sweeps: int, tuning: bool = False, tilt: Floats = NO_TILT
    ) -> list[tuple[Group, Floats]]:
        self.chains.group = self.chains.group._replace(tilt=tilt)
        # A candidate where the filter fails can give NaN, which passes no test.
        with np.errstate(all="ignore"):
            return [self._sweep(tuning) for _ in range(n_sweeps)]

    def _sweep(self, tuning: bool) -> tuple[Group, Floats]:
        chains = self.chains
        self._n_sweeps += 1
        if self._n_sweeps % 2:
            jumps.jump_sessions(chains)
            jumps.jump_people(chains)
        else:
            (self._walks.of_sessions if self._n_sweeps % 4 else self._walks.of_people)(chains)
        jumps.jump_eta(chains)
        before = chains.group
        chains.group = chains.hierarchy.draw_group(chains.values, before, chains.random)
        for drag in self._drags:
            if tuning and self._n_sweeps <= WARM_UP:
                drag.tune(chains, before)
            else:
                drag.make(chains)
        self._glide.make(chains, tuning_rate(self._n_sweeps) if tuning else 0)
        if tuning and self._n_sweeps % WALKS_TUNED_EVERY == 0:
            self._walks.tune(chains)
        return chains.group, chains.values
