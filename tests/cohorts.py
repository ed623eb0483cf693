"""Cohorts with a known truth, and a second statement of the model, for tests and benchmarks.

Nothing here uses the sampler's own algebra of the hierarchy.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import pandas as pd
from modelled import game_outcomes
from numpyro.distributions import HalfNormal, Normal
from scipy.stats import chisquare

from pulseprior.modelling.cohort.design import build_design
from pulseprior.modelling.cohort.summary import arviz
from pulseprior.modelling.prediction.beliefs import run_learner
from pulseprior.modelling.prediction.learners.hgf import HGF
from pulseprior.modelling.prediction.likelihood import log_likelihood, squared_errors
from pulseprior.modelling.prediction.packing import pack_trials
from pulseprior.modelling.sampler.chains import Chains
from pulseprior.modelling.sampler.history import WARM_UP
from pulseprior.modelling.sampler.likelihood import SessionErrors
from pulseprior.modelling.sampler.run import STARTS, sample
from pulseprior.modelling.sampler.survey import Survey
from pulseprior.modelling.sampler.sweeps import Runner

PRIOR_MEANS = np.array([0.0, -6.0, -6.0, 1.0])
TYPICAL_MEANS = np.array([0.2, -7.0, -4.5, 1.2])
TYPICAL_SDS = np.array([0.8, 1.0, 1.2, 0.35])


@dataclass(frozen=True)
class Layout:
    """Who came to which visit. Every second person is a patient, if there are groups."""

    keys: pd.DataFrame
    structure: str = "exchangeable"
    groups: bool = False

    @classmethod
    def of(cls, n_people, n_visits, structure="exchangeable", groups=False, missed=()):
        cells = [(p, v) for p in range(n_people) for v in range(1, n_visits + 1)]
        came = [cell for cell in cells if cell not in missed]
        return cls(pd.DataFrame(came, columns=["participant", "session"]), structure, groups)

    @property
    def person(self):
        return pd.factorize(self.keys["participant"])[0]

    @property
    def predictors(self):
        people = self.keys["participant"].unique()
        groups = {"group": np.where(people % 2, "patient", "control")} if self.groups else {}
        return pd.DataFrame(groups, index=people)

    @property
    def terms(self):
        visit = self.keys["session"].to_numpy()
        columns = [visit > 0, *(visit == v for v in range(2, visit.max() + 1))]
        return np.column_stack(columns + [self.keys["participant"] % 2] * self.groups) * 1.0

    @property
    def noisy(self):
        first_is_trait = self.structure == "published" or self.keys["participant"].is_unique
        return (self.keys["session"] > first_is_trait).to_numpy()

    def values(self, group, people, visits):
        """[parameter, session], from [parameter, terms + 2 SDs] and standard normal offsets."""
        offsets = group[:, -2:-1] * people[:, self.person] + group[:, -1:] * visits * self.noisy
        return group[:, :-2] @ self.terms.T + offsets

    def draw(self, random, group=None):
        """A group (from the prior, unless given) and its sessions, all inside the bounds."""
        while True:
            drawn = random.standard_normal((4, self.terms.shape[1] + 2))
            drawn[:, 0] += PRIOR_MEANS
            drawn[:, -2:] = np.abs(drawn[:, -2:])
            drawn = drawn if group is None else group
            sizes = self.person.max() + 1, len(self.keys)
            values = self.values(drawn, *(random.standard_normal((4, n)) for n in sizes))
            if inside(values):
                return drawn, values

    def typical_group(self, icc, difference=(0, 0, 0, 0)):
        group = np.zeros((4, self.terms.shape[1] + 2))
        group[:, 0] = TYPICAL_MEANS
        group[:, -3] += difference
        group[:, -2], group[:, -1] = TYPICAL_SDS * np.sqrt([icc, np.subtract(1, icc)]).reshape(
            2, -1
        )
        return group

    def hierarchy(self):
        return build_design(self.keys, self.predictors, self.structure).hierarchy


def inside(values):
    return (values[1] <= 0).all() & (values[2] <= 1).all() & (values[3] >= -4).all()


def play(values, n_trials, random):
    """Packed trials with predictions exactly as the model makes them: unrounded and unclipped."""
    games = np.column_stack([game_outcomes(n_trials, seed) for seed in range(7)])
    n_sessions = values.shape[1]
    outcomes = games[:, np.arange(n_sessions) % 7].T.ravel()
    trials = pd.DataFrame({"participant": np.repeat(range(n_sessions), n_trials)})
    packed = pack_trials(trials.assign(outcome=outcomes, prediction=50), (0, 100), False)
    expected = run_learner(HGF, HGF.values(values[:3]), packed)["expected"]
    noisy = expected + np.exp(values[3]) * random.standard_normal(expected.shape)
    return replace(packed, prediction=np.where(packed.scored, noisy, 0))


def played_trials(layout, values, n_trials, random):
    """The same as a table that a task might have recorded."""
    packed = play(values, n_trials, random)
    trials = layout.keys.loc[layout.keys.index.repeat(n_trials)].reset_index(drop=True)
    return trials.assign(
        trial=np.tile(np.arange(1, n_trials + 1), len(layout.keys)),
        outcome=packed.outcome.T.ravel(),
        prediction=packed.prediction.T.ravel().clip(0, 100).round(1),
    )


class _SideBySide:
    """Lets each chain have a cohort of its own, so that hundreds are fitted for the cost of few."""

    def __init__(self, packed, n_cohorts):
        self._errors = SessionErrors(packed)
        self.n_scored = self._errors.n_scored.reshape(n_cohorts, -1)
        with ThreadPoolExecutor(2) as threads:
            survey = Survey.of(self._errors, threads)
        sessions = survey.tables.sessions.reshape(n_cohorts, -1)
        self.survey = replace(survey, tables=survey.tables._replace(sessions=sessions))

    def __call__(self, values):
        return self._errors(values.reshape(len(values), 1, -1)).reshape(values.shape[1:])


def side_by_side(layout, n_cohorts, n_trials, seed, group=None):
    """The true groups and sessions of some cohorts, and a chain for each, started far apart."""
    random = np.random.default_rng(seed)
    groups, values = zip(*(layout.draw(random, group) for _ in range(n_cohorts)), strict=True)
    cohorts = _SideBySide(play(np.hstack(values), n_trials, random), n_cohorts)
    starts = np.resize(STARTS, (n_cohorts, 3)).T
    chains = Chains.around(starts, layout.hierarchy(), cohorts, cohorts.survey, random)
    return np.array(groups), np.array(values), chains


def fit_side_by_side(
    layout, n_cohorts, n_trials, n_sweeps, seed, group=None, thin=1, n_warm_up=WARM_UP
):
    """Truths [cohort, parameter, column] and one chain's draws [draw, cohort, parameter, column].

    The columns are the terms, the two SDs, and then the sessions.
    """
    groups, values, chains = side_by_side(layout, n_cohorts, n_trials, seed, group)
    runner = Runner(chains)
    runner.run(n_warm_up, tuning=True)
    states = (runner.run(thin)[-1] for _ in range(n_sweeps // thin))
    draws = np.array([np.concatenate([*g[:3], sessions], axis=-1) for g, sessions in states])
    draws[..., 0] += PRIOR_MEANS[:, None]
    return np.concatenate([groups, values], axis=-1), draws.swapaxes(1, 2)


def plain_model(layout, packed):
    """The non-centred model in NumPyro. The filter's gradient is in forward mode, the faster."""

    def errors(free):
        return squared_errors(HGF, HGF.values(free), packed)

    def with_slopes(free):
        tangents = jnp.broadcast_to(jnp.eye(3)[..., None], (3, *free.shape))
        return jax.vmap(lambda t: jax.jvp(errors, (free,), (t,)), out_axes=(None, 0))(tangents)

    fast_errors = jax.custom_vjp(errors)
    fast_errors.defvjp(with_slopes, lambda slopes, weights: (slopes * weights,))

    def model():
        means = np.outer(PRIOR_MEANS, np.eye(layout.terms.shape[1])[0])
        terms = numpyro.sample("terms", Normal(means, 1))
        sds = numpyro.sample("sds", HalfNormal(np.ones((4, 2))))
        people = numpyro.sample("people", Normal(np.zeros((4, layout.person.max() + 1)), 1))
        visits = numpyro.sample("visits", Normal(np.zeros((4, len(layout.keys))), 1))
        group = numpyro.deterministic("group", jnp.hstack([terms, sds]))
        values = layout.values(group, people, visits)
        fit = log_likelihood(jnp, fast_errors(values[:3]), packed.n_scored, values[3]).sum()
        numpyro.factor("trials", jnp.where(inside(values), fit, -jnp.inf))

    return model


def plain_start(layout):
    """A start in the smooth part of the likelihood. NumPyro's default is outside the bounds."""
    terms = np.outer(TYPICAL_MEANS, np.eye(layout.terms.shape[1])[0])
    sizes = {"people": layout.person.max() + 1, "visits": len(layout.keys)}
    offsets = {name: np.zeros((4, size)) for name, size in sizes.items()}
    return numpyro.infer.init_to_value(
        values={"terms": terms, "sds": np.full((4, 2), 0.5), **offsets}
    )


def plain_nuts(layout, packed, n_warm_up, n_draws, seed):
    """One chain's draws of the group: [draw, parameter, column]."""
    with jax.enable_x64(True):
        kernel = numpyro.infer.NUTS(plain_model(layout, packed), init_strategy=plain_start(layout))
        run = numpyro.infer.MCMC(
            kernel, num_warmup=n_warm_up, num_samples=n_draws, progress_bar=False
        )
        run.run(jax.random.key(seed))
        return np.asarray(run.get_samples()["group"])


def group_of(draws):
    """The sampler's draws in the same layout: [chain, draw, parameter, column]."""
    sds = np.stack([draws.between, draws.within], axis=-1)
    return np.concatenate([draws.coefficients, sds], axis=-1)


def rank_p_values(layout, truths, draws, n_bins):
    """Simulation-based calibration: the chi-squared p of uniform ranks, [parameter, column]."""
    ranks = (draws < truths).sum(axis=0) * n_bins // (len(draws) + 1)
    p = chisquare([(ranks == k).sum(axis=0) for k in range(n_bins)]).pvalue
    return p if layout.noisy.any() else np.delete(p, layout.terms.shape[1] + 1, axis=1)


def disagreement(ours, theirs):
    """Differences of posterior means and SDs in Monte Carlo errors, from [chain, draw, ...]."""
    scores = []
    for name in ("mean", "sd"):
        statistic = np.mean if name == "mean" else np.std
        errors = [arviz.mcse(arviz.convert_to_dataset(d), method=name).x for d in (ours, theirs)]
        gap = statistic(ours, axis=(0, 1)) - statistic(theirs, axis=(0, 1))
        scores.append(gap / np.hypot(*errors).to_numpy())
    return np.array(scores)


def sampled(layout, packed, n_sweeps, seed=0):
    with closing(sample(layout.hierarchy(), packed, seed)) as histories:
        return next(history for history in histories if history.n_sweeps >= n_sweeps).draws()
