"""Hamiltonian moves of everything about log theta and omega_alpha, with omega riding the ridge.

Sessions say little about these two, so they echo their group, and a centred update crawls. Here
the group and the standardised sessions move together. The path follows the survey, whose gradient
is cheap. One run of the true filter at its end accepts or refuses it, which keeps it exact.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pulseprior.modelling.sampler.chains import Chains, Mask
from pulseprior.modelling.sampler.hamiltonian import Position, Start, state_at, travel
from pulseprior.modelling.sampler.hierarchy import ETA, SLOW
from pulseprior.signals import Floats

N_STEPS = 48
# Steps are in conditional SDs. Longer ones suit some modes, but fail in a mode not yet seen.
FIRST_STEP, LONGEST_STEP = 0.02, 0.15
STRIDES = Position(terms=1, between=2, within=2, people=1, visits=1, omega=1)
"""The SDs are few, so longer steps cost them little accuracy, and they have farthest to go."""
TARGET_ACCEPTANCE = 0.75
STEP_GAIN, MOST_GROWTH = 5, 20
# The survey's squared error in log units: for one person at most, and for all who move.
MOST_MISFIT, MISFIT_BUDGET = 4.0, 1.0
# Held people would trap an SD that has come near zero, so some paths hold nobody.
FREE_SHARE = 0.15


@dataclass(eq=False)
class Glide:
    step: Floats
    mass: Position
    """The recent mean squared gradient, which is the mean curvature."""
    misfit: Floats
    """[chain, person]"""

    @classmethod
    def untuned(cls, chains: Chains) -> Glide:
        ones = [np.ones_like(part) for part in Position.of(chains)]
        mass = Position(*(part * len(chains.hierarchy.person) for part in ones[:3]), *ones[3:])
        return cls(FIRST_STEP * ones[1][0], mass, np.zeros_like(mass.people[0]))

    def make(self, chains: Chains, tuning_rate: float) -> None:
        hierarchy, random = chains.hierarchy, chains.random
        held = self._worst_surveyed() & (random.random(self.step.shape) > FREE_SHARE)
        start = Start(chains.survey.splines, chains.group, chains.values, held)
        position = Position.of(chains)
        push = Position(*(random.standard_normal(part.shape) for part in position))
        step = self.step * np.exp(random.uniform(-0.7, 0.3, self.step.shape))
        steps = Position(*(step * k / np.sqrt(m) for k, m in zip(STRIDES, self.mass, strict=True)))
        end, momentum, slopes = travel(hierarchy, start, position, push, steps, N_STEPS)
        before, after = state_at(hierarchy, start, position), state_at(hierarchy, start, end)
        log_ratio = after.log_density - _energy(momentum) - before.log_density + _energy(push)

        sums = chains.errors(after.values)
        per_error = np.exp(-2 * chains.values[ETA]) / 2
        seeming = (before.sums - after.sums) * per_error
        surprise = np.where(hierarchy.spread(held), 0, chains.gain(after.values, sums) - seeming)
        if tuning_rate:
            misfit = hierarchy.by_person(((before.sums - chains.sums) * per_error) ** 2)
            self._tune(tuning_rate, log_ratio, slopes, misfit)
        passed = chains.passes(log_ratio + surprise.sum(axis=-1, keepdims=True))
        chains.move(passed, after.values, sums)
        chains.move_group(passed, SLOW, after.group)

    def _tune(self, rate: float, log_ratio: Floats, slopes: Position, misfit: Floats) -> None:
        accepted = np.nan_to_num(np.exp(np.minimum(log_ratio, 0)))
        change = np.exp(STEP_GAIN * rate * (accepted - TARGET_ACCEPTANCE))
        self.step = np.minimum(self.step * change, LONGEST_STEP)
        for mass, slope in zip(self.mass, slopes, strict=True):
            mass += rate * (np.fmin(np.fmax(slope**2, 1), MOST_GROWTH * mass) - mass)
        self.misfit += rate * (np.fmin(misfit, MOST_MISFIT) - self.misfit)

    def _worst_surveyed(self) -> Mask:
        """The fewest people to hold still, so that the survey's errors do not veto every path."""
        order = np.argsort(self.misfit)
        beyond = np.take_along_axis(self.misfit, order, -1).cumsum(axis=-1) > MISFIT_BUDGET
        return np.take_along_axis(beyond, np.argsort(order), -1)


def _energy(momentum: Position) -> Floats:
    return np.asarray(sum((part**2).sum(axis=(0, 2))[:, None] for part in momentum) / 2)
