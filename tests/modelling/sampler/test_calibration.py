import numpy as np
import pytest
from cohorts import (
    PRIOR_MEANS,
    Layout,
    disagreement,
    fit_side_by_side,
    group_of,
    plain_nuts,
    play,
    rank_p_values,
    sampled,
)
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

from pulseprior.modelling.sampler.hierarchy import Group
from pulseprior.modelling.sampler.history import WARM_UP

STRUCTURES = ["exchangeable", "published"]


@given(
    st.integers(0, 999),
    st.sampled_from(STRUCTURES),
    st.sets(st.tuples(st.integers(2, 4), st.integers(1, 3)), max_size=2),
)
def test_the_prior_is_the_gaussian_that_the_structure_implies(seed, structure, missed):
    layout = Layout.of(5, 3, structure, groups=True, missed=missed)
    random = np.random.default_rng(seed)
    same_person = layout.person[:, None] == layout.person
    gaps = []
    for _ in range(2):
        group, values = layout.draw(random)
        terms = group[:, :-2] - np.outer(PRIOR_MEANS, np.eye(4)[0])
        ours = Group(terms[:, None], group[:, None, -2:-1], group[:, None, -1:])
        densities = layout.hierarchy().log_density(values[:, None], ours).sum(axis=(1, 2))
        for (*terms, between, within), row, density in zip(group, values, densities, strict=True):
            covariance = between**2 * same_person + np.diag(within**2 * layout.noisy)
            gaps.append(multivariate_normal.logpdf(row, layout.terms @ terms, covariance) - density)
    assert np.ptp(gaps) < 1e-5


@pytest.mark.parametrize("structure", STRUCTURES)
def test_ranks_of_the_truth_are_uniform(structure):
    layout = Layout.of(4, 2, structure, groups=True, missed=[(0, 1), (1, 2)])
    truths, draws = fit_side_by_side(
        layout, 130, n_trials=20, n_sweeps=95, seed=0, thin=5, n_warm_up=40
    )
    p = rank_p_values(layout, truths, draws, n_bins=5)
    assert p.min() > 0.001 / p.size
    assert np.median(p) > 0.2
    # Ranks are also uniform for a sampler that ignores the data, which this one must not.
    assert np.corrcoef(truths[:, 0, -1], draws[:, :, 0, -1].mean(axis=0))[0, 1] > 0.6


def test_agrees_with_plain_nuts():
    layout = Layout.of(5, 2)
    random = np.random.default_rng(0)
    group = layout.typical_group(0.6)
    group[3, 0] = 2
    packed = play(layout.draw(random, group)[1], 20, random)
    theirs = plain_nuts(layout, packed, 150, 450, seed=0)[None]
    scores = disagreement(group_of(sampled(layout, packed, WARM_UP + 250)), theirs)
    assert np.abs(scores).max() < 4
    assert np.sqrt(np.mean(scores**2)) < 1.6
