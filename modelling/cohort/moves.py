"""Moves of single sessions and of whole people, all at once since the group parts them.

A jump draws several candidates, picks one (or the present point) by the exact prior and the
ridge's likeness of the likelihood, and then tests it against the true filter. The pick is
reversible for the likeness, so this is delayed acceptance (Christen and Fox 2005): exact however
poor the likeness is. Walks are plain Metropolis steps, for where it is poor.
"""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from pulseprior.modelling.cohort.chains import Chains
from pulseprior.modelling.cohort.hierarchy import ETA, OMEGA, SLOW, choose, pick
from pulseprior.modelling.cohort.ridge import best_eta
from pulseprior.signals import Floats

SESSION_CANDIDATES = 12
PERSON_CANDIDATES = 12
# A share of the draws is wider than the prior, to reach modes that lie far out in its tails.
WIDE_SHARE, WIDE_SD = 0.25, 3.0
# About what one session can tell of each parameter.
WALK_SD = np.array([0.3, 1.0, 1.0, 0.03]).reshape(-1, 1, 1)


def jump_sessions(chains: Chains) -> None:
    """Log theta and omega_alpha afresh from their priors, and omega from near the crest there."""
    now, random = chains.values, chains.random
    mean, sd, free = chains.hierarchy.session_priors(now, chains.group, random)
    z = _draw_wide(random, (ETA, SESSION_CANDIDATES, *chains.sums.shape))
    z[SLOW, 0] = ((now - mean) / sd)[SLOW]
    slow = mean[SLOW, None] + sd[SLOW, None] * z[SLOW]
    section = chains.ridge.at(*slow)
    centre, width = _product(section.crest, section.width, mean[OMEGA], sd[OMEGA])
    z[OMEGA, 0] = (now[OMEGA] - centre[0]) / width[0]
    omega = centre + width * z[OMEGA]

    likeness = section.log_likelihood(omega)
    prior = -(((omega - mean[OMEGA]) / sd[OMEGA]) ** 2 + (z[SLOW] ** 2).sum(axis=0)) / 2
    chosen = choose(likeness + prior - _log_wide(z).sum(axis=0) + np.log(width), random)
    values = np.stack([*(pick(each, chosen) for each in (omega, *slow)), now[ETA]])
    sums = chains.errors(values)
    surprise = chains.gain(values, sums) - pick(likeness, chosen) + likeness[0]
    chains.move(free & (chosen > 0) & chains.passes(surprise), values, sums)


def jump_people(chains: Chains) -> None:
    """Each person's levels of log theta and omega_alpha afresh, with all their sessions."""
    hierarchy, now = chains.hierarchy, chains.values
    level = hierarchy.split(now - hierarchy.expected(chains.group))[0][SLOW]
    sd = np.sqrt(hierarchy.level_variance(chains.group))[SLOW]
    z = _draw_wide(chains.random, (len(level), PERSON_CANDIDATES, *level.shape[1:]))
    z[:, 0] = level / sd
    slow = now[SLOW, None] + hierarchy.spread(sd[:, None] * (z - z[:, :1]))
    omega, likeness, weights = along_ridge(chains, *slow)
    weights -= (z**2 / 2 + _log_wide(z)).sum(axis=0)
    chosen = hierarchy.spread(choose(weights, chains.random))
    values = np.stack([*(pick(each, chosen) for each in (omega, *slow)), now[ETA]])
    sums = chains.errors(values)
    surprise = chains.gain(values, sums) - pick(likeness, chosen) + likeness[0]
    passed = chains.passes(hierarchy.by_person(surprise))
    chains.move((chosen > 0) & hierarchy.spread(passed), values, sums)


def along_ridge(
    chains: Chains, log_theta: Floats, omega_alpha: Floats
) -> tuple[Floats, Floats, Floats]:
    """Carry omega to each candidate, as many widths from the crest as it is at the first.

    Gives omega, the likeness there, and each person's log weight from the likeness, the
    Jacobian and omega's prior.
    """
    section = chains.ridge.at(log_theta, omega_alpha)
    place = (chains.values[OMEGA] - section.crest[0]) / section.width[0]
    omega = section.crest + section.width * place
    weights = chains.hierarchy.by_person(section.height + np.log(section.width))
    weights += chains.hierarchy.log_density(omega, chains.group.of(OMEGA))
    return omega, section.height, weights


def walk_sessions(chains: Chains) -> None:
    now, random = chains.values, chains.random
    mean, sd, free = chains.hierarchy.session_priors(now, chains.group, random)
    values = now + _draw_steps(random, sd)
    follow = random.random(chains.sums.shape) < 0.7
    crests = chains.ridge.at(*np.stack([now[SLOW], values[SLOW]], axis=1)).crest
    values[OMEGA] += follow * (crests[1] - crests[0])
    sums = chains.errors(values)
    prior = (((now - mean) ** 2 - (values - mean) ** 2) / sd**2).sum(axis=0) / 2
    chains.move(free & chains.passes(chains.gain(values, sums) + prior), values, sums)


def walk_people(chains: Chains) -> None:
    """Where a person's visits barely differ, no session can move far alone."""
    hierarchy, group, now = chains.hierarchy, chains.group, chains.values
    steps = _draw_steps(chains.random, np.sqrt(hierarchy.level_variance(group)))
    values = now + hierarchy.spread(steps / np.sqrt(hierarchy.n_repeats + 1))
    sums = chains.errors(values)
    prior = (hierarchy.log_density(values, group) - hierarchy.log_density(now, group)).sum(axis=0)
    passed = chains.passes(hierarchy.by_person(chains.gain(values, sums)) + prior)
    chains.move(hierarchy.spread(passed), values, sums)


def jump_eta(chains: Chains) -> None:
    """Given the squared errors eta is nearly Gaussian, and needs no filter."""
    now, n_scored = chains.values[ETA], chains.errors.n_scored
    mean, sd, free = chains.hierarchy.session_priors(now, chains.group.of(ETA), chains.random)
    centre, width = _product(best_eta(chains.sums, n_scored), (2 * n_scored) ** -0.5, mean, sd)
    z = _draw_wide(chains.random, now.shape)
    values = chains.values.copy()
    values[ETA] = centre + width * z
    prior = ((now - mean) ** 2 - (values[ETA] - mean) ** 2) / sd**2 / 2
    back = _log_wide((now - centre) / width) - _log_wide(z)
    passed = chains.passes(chains.gain(values, chains.sums) + prior + back)
    chains.move(free & passed, values, chains.sums)


def _product(mean: Floats, sd: Floats, other: Floats, other_sd: Floats) -> tuple[Floats, Floats]:
    """The mean and SD of the product of two Gaussian densities."""
    share = sd**2 / (sd**2 + other_sd**2)
    return mean + share * (other - mean), np.sqrt(share) * other_sd


def _draw_steps(random: Generator, prior_sd: Floats) -> Floats:
    """Steps of many sizes, so that some suit each session without tuning."""
    size = np.minimum(prior_sd, WALK_SD) * np.exp(random.uniform(-2, 1, prior_sd.shape))
    return size * random.standard_normal(size.shape)


def _draw_wide(random: Generator, shape: tuple[int, ...]) -> Floats:
    return random.standard_normal(shape) * np.where(random.random(shape) < WIDE_SHARE, WIDE_SD, 1)


def _log_wide(z: Floats) -> Floats:
    wide = -((z / WIDE_SD) ** 2) / 2
    narrow = np.exp(-(z**2) / 2 - wide)
    return wide + np.log(WIDE_SHARE / WIDE_SD + (1 - WIDE_SHARE) * narrow)
