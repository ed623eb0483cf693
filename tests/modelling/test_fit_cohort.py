import numpy as np
import pandas as pd
import pytest
from cohorts import Layout, played_trials

from pulseprior.errors import UserError
from pulseprior.modelling import trajectories
from pulseprior.modelling.cohort import Settings, fit_cohort, summary
from pulseprior.modelling.cohort.design import build_design
from pulseprior.modelling.cohort.summary import arviz
from pulseprior.modelling.sampler.history import Draws

R_HAT, ESS = 1.04, 120
LAYOUT = Layout.of(30, 2, groups=True, missed=[(3, 1), (4, 2)])
# Omega is reliable and raised in patients; eta is not reliable at all.
TRUTH = LAYOUT.typical_group(icc=[0.9, 0.5, 0.5, 0], difference=[1, 0, 0, 0])


@pytest.fixture(scope="module")
def cohort():
    random = np.random.default_rng(1)
    values = LAYOUT.draw(random, TRUTH)[1]
    trials = played_trials(LAYOUT, values, 60, random)
    trials = trials[(trials["participant"] != 7) | (trials["trial"] <= 40)]
    shares = []
    with pytest.MonkeyPatch.context() as patch:
        # The real limits take several times as long. benchmarks/cohort.py runs to those.
        patch.setattr(summary, "GROUP_R_HAT", R_HAT)
        patch.setattr(summary, "GROUP_ESS", ESS)
        fit = fit_cohort(
            trials.sample(frac=1, random_state=0),
            predictors=LAYOUT.predictors,
            settings=Settings(budget_s=280),
            progress=lambda done, total: shares.append(done / total),
        )
    return fit, trials, values, shares


def test_it_converges_and_reports_its_progress(cohort):
    fit, _, _, shares = cohort
    assert fit.converged
    assert fit.group["r_hat"].max() <= R_HAT
    assert fit.group["ess_bulk"].min() >= ESS
    assert shares == sorted(shares)
    assert shares[-1] == 1


def test_reliability_and_a_group_difference_come_back(cohort):
    rows = cohort[0].group.set_index(["parameter", "quantity"])
    assert rows.loc[("omega", "icc"), "low"] < 0.9 < rows.loc[("omega", "icc"), "high"]
    assert rows.loc[("omega", "icc"), "mean"] > 0.7
    assert rows.loc[("eta", "icc"), "mean"] < 0.25
    effect = rows.loc[("omega", "group")]
    assert 0 < effect["low"] < 1 < effect["high"]
    assert effect["meaning"] == "patient − control"
    assert rows.loc[("eta", "group"), "low"] < 0 < rows.loc[("eta", "group"), "high"]


def test_each_session_gets_its_own_estimates(cohort):
    fit, _, values, _ = cohort
    sessions = LAYOUT.keys.merge(fit.sessions)
    for row, name in ((0, "omega"), (3, "eta")):
        assert np.corrcoef(sessions[name], values[row])[0, 1] > 0.9
        covered = (sessions[f"{name}_low"] < values[row]) & (values[row] < sessions[f"{name}_high"])
        assert covered.mean() > 0.85


def test_pooled_trajectories_lie_by_those_of_the_posterior_means(cohort):
    fit, trials, _, _ = cohort
    near = trials.join(trajectories(trials, fit.sessions)["learning_rate"].rename("at_mean"))
    both = fit.trajectories.merge(near, on=["participant", "session", "trial"])
    assert len(both) == len(trials)
    assert (both["learning_rate"] - both["at_mean"]).abs().mean() < 0.03


def test_arviz_finds_the_tables_diagnostics_in_the_posterior(cohort):
    fit = cohort[0]
    rows = fit.group.set_index(["quantity", "parameter"])
    found = arviz.ess(fit.posterior, var_names=["icc"])["icc"].to_numpy().ravel()
    assert found == pytest.approx(rows.loc["icc", "ess_bulk"].to_numpy())
    effect = fit.posterior["posterior"]["effect"].sel(parameter="omega", term="group")
    assert effect.mean() == pytest.approx(rows.loc[("group", "omega"), "mean"])


def terms_for(**columns):
    design = build_design(Layout.of(6, 1).keys, pd.DataFrame(columns), "exchangeable")
    return {term.name: (term.meaning, term.column.tolist()) for term in design.terms[1:]}


def test_numbers_are_standardised_and_groups_are_contrasts():
    terms = terms_for(
        age=[20, 30, 40, 40, 50, 60],
        group=["anxiety", "Healthy", "mood", "Healthy", "anxiety", "mood"],
        medicated=[0.0, 0, 0, 1, 1, 0],
    )
    assert terms["age"][1][0] == pytest.approx(-np.sqrt(2))
    assert terms["group[anxiety]"] == ("anxiety − Healthy", [1, 0, 0, 0, 1, 0])
    assert terms["medicated"] == ("1 − 0", [0, 0, 0, 1, 1, 0])
    ordered = pd.Categorical(["control", "b"] * 3, ["unused", "b", "control"])
    assert terms_for(group=ordered)["group"][0] == "control − b"


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"age": [20, 30, None, 40, 50, 60]}, "no age for 2"),
        ({"age": [20, 30, 40]}, "no age for 3, 4, 5"),
        ({"sex": ["f"] * 6}, "same sex"),
        ({"group": list("aaabbc")}, "Only 5 has the group c"),
        ({"group": list("aaabbb"), "site": list("xxxyyy")}, "site says nothing"),
        ({"icc": range(6)}, "Rename"),
    ],
)
def test_an_unusable_predictor_is_named(columns, words):
    with pytest.raises(UserError, match=words):
        terms_for(**columns)


def test_the_first_visit_is_the_lowest_number():
    keys = pd.DataFrame({"participant": [1, 1, 2, 2], "session": ["ses-10", "ses-2"] * 2})
    design = build_design(keys, pd.DataFrame(), "published")
    assert design.terms[1].meaning == "ses-10 − ses-2"
    assert design.hierarchy.anchored.tolist() == [False, True] * 2


def test_a_chain_apart_or_a_slow_drift_is_not_converged():
    design = build_design(Layout.of(3, 2).keys, pd.DataFrame(), "exchangeable")
    noise = np.random.default_rng(0).normal(5, 1, (4, 500, 4, 10))
    noise[0, :, 0, 0] += 0.5
    noise[:, :, 1, 1] = noise[:, :50, 1, 1].repeat(10, axis=1)
    noise[0, :, 2, 9] += 2
    draws = Draws(noise[..., :2], noise[..., 2], noise[..., 3], noise[..., 4:])
    rows = summary.group_table(draws, design, settled=True)
    failed = rows.loc[~rows["converged"], ["parameter", "quantity"]].to_numpy().tolist()
    assert failed == [["omega", "mean"], ["log_theta", "visit[2]"]]
    assert summary.session_table(draws, settled=True)["converged"].tolist() == [True] * 5 + [False]
    assert not summary.group_table(draws, design, settled=False)["converged"].any()
