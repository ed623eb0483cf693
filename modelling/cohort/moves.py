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
from pulseprior.modelling.optimise import Indices
from pulseprior.modelling.prediction.search import best_eta
from pulseprior.signals import Floats

SESSION_CANDIDATES = 10
PERSON_CANDIDATES, INNER_CANDIDATES = 12, 3
FLANK_SHARE = 0.3
# A share of the draws is wider than the prior, to reach modes that lie far out in its tails.
WIDE_SHARE, WIDE_SD = 0.4, 2.5
# About what one session can tell of each parameter, and how often each is walked along.
WALK_SD = np.array([0.5, 0.5, 0.5, 0.05]).reshape(-1, 1, 1)
WALK_SHARES = (0.45, 0.2, 0.2, 0.15)


def jump_sessions(chains: Chains) -> None:
    """Log theta and omega_alpha afresh from their priors, and omega from near the crest there."""
    now, random = chains.values, chains.random
    mean, sd, free = chains.hierarchy.session_priors(now, chains.group, random)
    slow, weights = _draw_slow(random, SESSION_CANDIDATES, mean[SLOW], sd[SLOW], now[SLOW])
    section = chains.ridge.at(*slow)
    omega, odds = _draw_omega(
        random, section.crest, section.width, mean[OMEGA], sd[OMEGA], now[OMEGA]
    )
    likeness = section.log_likelihood(omega)
    chosen = choose(weights + odds + likeness, random)
    values, sums, surprise = _try(chains, [omega, *slow], likeness, chosen)
    chains.move(free & (chosen > 0) & chains.passes(surprise), values, sums)


def jump_people(chains: Chains) -> None:
    """A person afresh: candidates for their offset, and under each, candidates for each session.

    An offset is weighed by the sum over its sessions' candidates, so that a person can move to a
    mode which none of their sessions could reach alone.
    """
    hierarchy, group, now, random = chains.hierarchy, chains.group, chains.values, chains.random
    means, weights = _draw_traits(chains)
    shape = (2, INNER_CANDIDATES, *means.shape[1:])
    noise = random.standard_normal(shape) * (group.within[SLOW, None, None] * ~hierarchy.anchored)
    slow = means[SLOW, None] + noise
    slow[:, 0, 0] = now[SLOW]
    section = chains.ridge.at(*slow)
    omega, odds = _draw_omega(
        random, section.crest, section.width, means[OMEGA], group.within[OMEGA], now[OMEGA]
    )
    omega = np.where(hierarchy.anchored, means[OMEGA], omega)
    likeness = section.log_likelihood(omega)
    inner = likeness + np.where(hierarchy.anchored, 0, odds)

    top = inner.max(axis=0).clip(min=-1e300)
    weights += hierarchy.by_person(top + np.log(np.exp(inner - top).sum(axis=0)))
    trait = hierarchy.spread(choose(weights, random))
    under_trait = np.take_along_axis(inner, trait[None, None], axis=1)[:, 0]
    chosen = choose(under_trait, random) * PERSON_CANDIDATES + trait
    *candidates, likeness = (each.reshape(-1, *chosen.shape) for each in (omega, *slow, likeness))
    values, sums, surprise = _try(chains, candidates, likeness, chosen)
    passed = chains.passes(hierarchy.by_person(surprise))
    chains.move((chosen > 0) & hierarchy.spread(passed), values, sums)


def _draw_traits(chains: Chains) -> tuple[Floats, Floats]:
    """The sessions' prior means under each candidate offset, and each person's log weights."""
    hierarchy, group, random = chains.hierarchy, chains.group, chains.random
    now = hierarchy.draw_offsets(chains.values, group, random)
    expected, zero = hierarchy.expected(group), np.zeros_like(now)
    slow, weights = _draw_slow(
        random, PERSON_CANDIDATES, zero[SLOW], group.between[SLOW], now[SLOW]
    )
    slow = expected[SLOW, None] + hierarchy.spread(slow)
    section = chains.ridge.at(*slow)
    precision = 1 / (section.width**2 + group.within[OMEGA] ** 2 * ~hierarchy.anchored)
    variance = 1 / hierarchy.by_person(precision)
    crest = variance * hierarchy.by_person(precision * (section.crest - expected[OMEGA]))
    omega, odds = _draw_omega(
        random, crest, np.sqrt(variance), zero[OMEGA], group.between[OMEGA], now[OMEGA]
    )
    return np.stack([expected[OMEGA] + hierarchy.spread(omega), *slow]), weights + odds


def _draw_slow(
    random: Generator, count: int, mean: Floats, sd: Floats, now: Floats
) -> tuple[Floats, Floats]:
    """Candidates of log theta and omega_alpha, `now` first, and the log of prior over proposal."""
    z = _draw_wide(random, (len(now), count, *now.shape[1:]))
    z[:, 0] = (now - mean) / sd
    return mean[:, None] + sd[:, None] * z, -(z**2).sum(axis=0) / 2 - _log_wide(z)


def _draw_omega(
    random: Generator, crest: Floats, width: Floats, mean: Floats, sd: Floats, now: Floats
) -> tuple[Floats, Floats]:
    """The same for omega: mostly from near the crest, and some from the prior, for the flanks."""
    centre, spread = _product(crest, 1.2 * width, mean, sd)
    z = random.standard_normal(crest.shape)
    omega = np.where(random.random(z.shape) < FLANK_SHARE, mean + sd * z, centre + spread * z)
    omega.reshape(-1, *now.shape)[0] = now
    lead = (((omega - mean) / sd) ** 2 - ((omega - centre) / spread) ** 2) / 2
    top = np.maximum(lead, 0)
    mixture = FLANK_SHARE * np.exp(-top) + (1 - FLANK_SHARE) * sd / spread * np.exp(lead - top)
    return omega, -top - np.log(mixture)


def _try(
    chains: Chains, candidates: list[Floats], likeness: Floats, chosen: Indices
) -> tuple[Floats, Floats, Floats]:
    """The chosen values, their squared errors, and how much better they are than they seemed."""
    values = np.stack([*(pick(each, chosen) for each in candidates), chains.values[ETA]])
    sums = chains.errors(values)
    return values, sums, chains.gain(values, sums) - pick(likeness, chosen) + likeness[0]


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
    centre, width = _product(best_eta(chains.sums, n_scored), np.sqrt(0.5 / n_scored), mean, sd)
    z = _draw_wide(chains.random, (1, *now.shape))
    values = chains.values.copy()
    values[ETA] = centre + width * z[0]
    prior = ((now - mean) ** 2 - (values[ETA] - mean) ** 2) / sd**2 / 2
    back = _log_wide((now - centre)[None] / width) - _log_wide(z)
    passed = chains.passes(chains.gain(values, chains.sums) + prior + back)
    chains.move(free & passed, values, chains.sums)


def _product(mean: Floats, sd: Floats, other: Floats, other_sd: Floats) -> tuple[Floats, Floats]:
    """The mean and SD of the product of two Gaussian densities."""
    share = sd**2 / (sd**2 + other_sd**2)
    return mean + share * (other - mean), np.sqrt(share) * other_sd


def _draw_steps(random: Generator, prior_sd: Floats) -> Floats:
    """Along one parameter, as a mode may be wide in one and narrow in the rest; of many sizes."""
    size = np.minimum(prior_sd, WALK_SD) * np.exp(random.uniform(-2, 1.5, prior_sd.shape[1:]))
    along = random.choice(len(size), prior_sd.shape[1:], p=WALK_SHARES)
    return np.where(np.equal.outer(range(len(size)), along), random.normal(0, size), 0)


def _draw_wide(random: Generator, shape: tuple[int, ...]) -> Floats:
    """Points whose coordinates run along the first axis."""
    sd = np.where(random.random(shape[1:]) < WIDE_SHARE, WIDE_SD, 1)
    return np.asarray(sd * random.standard_normal(shape))


def _log_wide(z: Floats) -> Floats:
    narrow = -(z**2).sum(axis=0) / 2
    wide = narrow / WIDE_SD**2
    mixture = WIDE_SHARE / WIDE_SD ** len(z) + (1 - WIDE_SHARE) * np.exp(narrow - wide)
    return np.asarray(wide + np.log(mixture))
