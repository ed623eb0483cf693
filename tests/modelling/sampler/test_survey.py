from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pytest
from cohorts import Layout, play
from hypothesis import given
from hypothesis import strategies as st
from numpy.polynomial import Polynomial

from pulseprior.modelling.sampler import spline
from pulseprior.modelling.sampler.compiling import compiled
from pulseprior.modelling.sampler.likelihood import SessionErrors
from pulseprior.modelling.sampler.survey import Survey


@compiled
def value_and_slopes(coefficients, places):
    only = np.zeros(1, int)
    return jax.value_and_grad(lambda at: spline.at(coefficients, only, at).sum())(places)


@given(st.integers(0, 999), st.floats(0.001, 0.999), st.floats(0.001, 0.999))
def test_a_spline_and_its_slopes_are_exact_for_cubics(seed, x, y):
    f, g = map(Polynomial, np.random.default_rng(seed).normal(size=(2, 4)))
    nodes = np.outer(f(np.linspace(0, 1, 6)), g(np.linspace(0, 1, 9)))
    value, slopes = value_and_slopes(spline.through(nodes[None]), np.array([[x], [y]]))
    assert value == pytest.approx(f(x) * g(y), abs=1e-4)
    assert slopes.ravel() == pytest.approx([f.deriv()(x) * g(y), f(x) * g.deriv()(y)], abs=1e-3)


@pytest.fixture(scope="module")
def surveyed():
    layout, random = Layout.of(20, 1), np.random.default_rng(0)
    values = layout.draw(random, layout.typical_group(1))[1]
    errors = SessionErrors(play(values, 240, random))
    with ThreadPoolExecutor(1) as threads:
        return values[:, None], errors, Survey.of(errors, threads)


def test_the_survey_is_close_to_the_filter_where_the_posterior_lies(surveyed):
    values, errors, survey = surveyed
    gap = (survey.errors(values[0], values[1:3]) - errors(values)) / np.exp(2 * values[3]) / 2
    assert np.median(np.abs(gap)) < 0.03
    crest, width = survey.ridge(values[1:3])
    assert 0.5 < np.std((values[0] - crest) / width) < 1.5


def test_favoured_draws_have_the_density_that_is_claimed(surveyed):
    survey = surveyed[2]
    where = np.ones((20_000, 20), bool)
    slow = survey.draw_favoured(np.random.default_rng(0), where).reshape(2, *where.shape)
    in_box = ((slow.T > [-8.2, -6.1]) & (slow.T < [-6.1, -4.4])).all(axis=-1).T
    box = np.stack(np.meshgrid(np.linspace(-8.2, -6.1, 150), np.linspace(-6.1, -4.4, 150)))
    density = survey.favoured_density(box.reshape(2, -1, 1).repeat(20, axis=-1))
    assert in_box.mean(axis=0) == pytest.approx(density.mean(axis=0) * 2.1 * 1.7, abs=0.02)
    assert in_box.mean() > 0.1
