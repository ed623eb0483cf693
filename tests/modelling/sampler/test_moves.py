"""Each move alone must leave the posterior as it is.

The truth that made a cohort's data is an exact draw from its posterior. So, over many cohorts,
no summary of the state may change on average when a move is applied to the truth.
"""

from dataclasses import replace

import numpy as np
import pytest
from cohorts import PRIOR_MEANS, Layout, side_by_side
from scipy.stats import rankdata

from pulseprior.modelling.prediction.likelihood import log_likelihood
from pulseprior.modelling.sampler import jumps
from pulseprior.modelling.sampler.drags import Drag
from pulseprior.modelling.sampler.glide import Glide
from pulseprior.modelling.sampler.hierarchy import ETA, OMEGA, Group
from pulseprior.modelling.sampler.walks import Walks

N_COHORTS, REPEATS = 300, 16


@pytest.fixture(scope="module", params=["exchangeable", "published"])
def at_truth(request):
    layout = Layout.of(3, 2, request.param, missed=[(0, 1)])
    groups, values, chains = side_by_side(layout, N_COHORTS, n_trials=30, seed=1)
    groups[..., 0] -= PRIOR_MEANS
    groups, values = groups.swapaxes(0, 1), values.swapaxes(0, 1)
    # A survey that is plainly off must cost speed, and nothing else.
    tables = chains.survey.tables
    ridges = tables.ridges.copy()
    ridges[1::2] += np.linspace(-3, 3, ridges.shape[-1], dtype=ridges.dtype)
    crooked = tables._replace(sums=tables.sums * 1.05, centres=tables.centres + 0.02, ridges=ridges)
    return replace(
        chains,
        survey=replace(chains.survey, tables=crooked),
        group=Group(groups[..., :-2], groups[..., -2:-1], groups[..., -1:]),
        values=values,
        sums=chains.errors(values),
    )


def gliding(chains, misfit):
    glide = Glide.untuned(chains)
    glide.step[:], glide.misfit[:] = 0.03, misfit
    return lambda chains: glide.make(chains, 0)


def dragging(parameter):
    return Drag(parameter, np.full(3, 0.1), np.ones(3), np.zeros(3)).make


def drawing_the_group(chains):
    chains.group = chains.hierarchy.draw_group(chains.values, chains.group, chains.random)


# Tuning must not have seen the truth.
MOVES = {
    "jump_sessions": lambda _: jumps.jump_sessions,
    "jump_people": lambda _: jumps.jump_people,
    "jump_eta": lambda _: jumps.jump_eta,
    "walk_sessions": lambda elsewhere: Walks.untuned(elsewhere).of_sessions,
    "walk_people": lambda elsewhere: Walks.untuned(elsewhere).of_people,
    "glide": lambda elsewhere: gliding(elsewhere, 0),
    "glide_around_held_people": lambda elsewhere: gliding(elsewhere, [0, 2, 0]),
    "drag_omega": lambda _: dragging(OMEGA),
    "drag_eta": lambda _: dragging(ETA),
    "draw_group": lambda _: drawing_the_group,
}


def summaries(chains):
    group, values = chains.group, chains.values
    fit = log_likelihood(np, chains.sums, chains.errors.n_scored, values[ETA])
    prior = chains.hierarchy.log_density(values, group)
    width = chains.survey.ridge(values[1:3])[1]
    parts = [
        [fit, np.log(width)],
        prior,
        values,
        group.coefficients**2,
        group.between,
        group.within,
    ]
    return np.vstack([np.sum(part, axis=-1) for part in parts])


@pytest.mark.parametrize("name", MOVES)
def test_a_move_keeps_the_posterior(at_truth, name):
    chains = replace(at_truth, random=np.random.default_rng(0))
    typical = np.broadcast_to(PRIOR_MEANS.reshape(-1, 1, 1), chains.values.shape)
    move = MOVES[name](replace(chains, values=typical))
    with np.errstate(all="ignore"):
        for _ in range(REPEATS):
            move(chains)
    ranks = rankdata(np.hstack([summaries(chains), summaries(at_truth)]), axis=1)
    changes = np.subtract(*np.hsplit(ranks, 2))
    assert changes.any(axis=0).mean() > 0.7
    changes = changes[changes.any(axis=1)]
    assert np.abs(changes.mean(axis=1) / changes.std(axis=1)).max() * N_COHORTS**0.5 < 4
    assert chains.sums == pytest.approx(chains.errors(chains.values))
