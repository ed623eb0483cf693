"""Jumps of single sessions and of whole people, all at once since the group parts them.

A jump draws several candidates, picks one (or the present point) by the exact prior and the
survey's likeness of the likelihood, and then tests it against the true filter. The pick is
reversible for the likeness, so this is delayed acceptance (Christen and Fox 2005): exact however
poor the likeness is.
"""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from pulseprior.modelling.optimise import Indices
from pulseprior.modelling.prediction.search import best_eta
from pulseprior.modelling.sampler.chains import Chains
from pulseprior.modelling.sampler.hierarchy import ETA, OMEGA, SLOW, choose, pick
from pulseprior.signals import Floats

SESSION_CANDIDATES = 10
PERSON_CANDIDATES, INNER_CANDIDATES = 12, 3
FAVOURED_SHARE, FLANK_SHARE = 0.3, 0.3
WIDE_SHARE, WIDE_SD = 0.4, 2.5
ETA_FREEDOM = 6
TINY = 1e-300


def jump_sessions(chains: Chains) -> None:
    """Log theta and omega_alpha afresh, and omega from near the crest there."""
    now, random = chains.values, chains.random
    mean, sd, free = chains.hierarchy.session_priors(now, chains.group, random)
    slow, weights = _draw_slow(chains, SESSION_CANDIDATES, mean[SLOW], sd[SLOW])
    crest, width = chains.survey.ridge(slow)
    omega, odds = _draw_omega(random, crest, width, mean[OMEGA], sd[OMEGA], now[OMEGA])
    likeness = chains.likeness(omega, slow)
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
    slow, slow_odds = _draw_slow(chains, INNER_CANDIDATES, means[SLOW], group.within[SLOW, None])
    slow = np.where(hierarchy.anchored, means[SLOW, None], slow)
    crest, width = chains.survey.ridge(slow)
    omega, odds = _draw_omega(random, crest, width, means[OMEGA], group.within[OMEGA], now[OMEGA])
    omega = np.where(hierarchy.anchored, means[OMEGA], omega)
    likeness = chains.likeness(omega, slow)
    inner = likeness + np.where(hierarchy.anchored, 0, odds + slow_odds)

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
    slow, weights = _draw_offsets(random, group.between[SLOW], now[SLOW])
    slow = expected[SLOW, None] + hierarchy.spread(slow)
    crests, widths = chains.survey.ridge(slow)
    precision = 1 / (widths**2 + group.within[OMEGA] ** 2 * ~hierarchy.anchored)
    variance = 1 / hierarchy.by_person(precision)
    crest = variance * hierarchy.by_person(precision * (crests - expected[OMEGA]))
    omega, odds = _draw_omega(
        random, crest, np.sqrt(variance), zero[OMEGA], group.between[OMEGA], now[OMEGA]
    )
    return np.stack([expected[OMEGA] + hierarchy.spread(omega), *slow]), weights + odds


def _draw_slow(chains: Chains, count: int, mean: Floats, sd: Floats) -> tuple[Floats, Floats]:
    """Candidates of log theta and omega_alpha, and the log of prior over proposal for each.

    The present values come first. Some are from where the session's own likelihood is high.
    """
    random, now, mean, sd = chains.random, chains.values[SLOW], mean[:, None], sd[:, None]
    slow = mean + sd * random.standard_normal((len(now), count, *mean.shape[2:]))
    favoured = random.random(slow.shape[1:]) < FAVOURED_SHARE
    slow[:, favoured] = chains.survey.draw_favoured(random, favoured)
    slow.reshape(len(now), -1, *now.shape[1:])[:, 0] = now
    prior = -(((slow - mean) / sd) ** 2).sum(axis=0) / 2 - np.log(2 * np.pi * sd.prod(axis=0))
    other = FAVOURED_SHARE * chains.survey.favoured_density(slow)
    return slow, prior - np.log((1 - FAVOURED_SHARE) * np.exp(prior) + other + TINY)


def _draw_offsets(random: Generator, sd: Floats, now: Floats) -> tuple[Floats, Floats]:
    """The same for people's offsets. Some are wider than the prior, to reach modes far out."""
    shape = (PERSON_CANDIDATES, *now.shape[1:])
    z = np.where(random.random(shape) < WIDE_SHARE, WIDE_SD, 1)
    z = z * random.standard_normal((len(now), *shape))
    z[:, 0] = now / sd
    lead = (z**2).sum(axis=0) * (1 - 1 / WIDE_SD**2) / 2
    mixture = WIDE_SHARE / WIDE_SD ** len(now) + (1 - WIDE_SHARE) * np.exp(-lead)
    return sd[:, None] * z, -lead - np.log(mixture)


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


def jump_eta(chains: Chains) -> None:
    """Given the squared errors eta is nearly Gaussian, and needs no filter."""
    now, n_scored = chains.values[ETA], chains.errors.n_scored
    mean, sd, free = chains.hierarchy.session_priors(now, chains.group.of(ETA), chains.random)
    centre, width = _product(best_eta(chains.sums, n_scored), np.sqrt(0.5 / n_scored), mean, sd)
    # Tails heavier than the likelihood's, so that a start far out is left at once.
    z = chains.random.standard_t(ETA_FREEDOM, now.shape)
    values = chains.values.copy()
    values[ETA] = centre + width * z
    prior = ((now - mean) ** 2 - (values[ETA] - mean) ** 2) / sd**2 / 2
    odds = (ETA_FREEDOM + z**2) / (ETA_FREEDOM + ((now - centre) / width) ** 2)
    back = (ETA_FREEDOM + 1) / 2 * np.log(odds)
    passed = chains.passes(chains.gain(values, chains.sums) + prior + back)
    chains.move(free & passed, values, chains.sums)


def _product(mean: Floats, sd: Floats, other: Floats, other_sd: Floats) -> tuple[Floats, Floats]:
    """The mean and SD of the product of two Gaussian densities."""
    share = sd**2 / (sd**2 + other_sd**2)
    return mean + share * (other - mean), np.sqrt(share) * other_sd
