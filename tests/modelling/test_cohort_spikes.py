import numpy as np
import pandas as pd
from cohorts import Layout, played_trials

from pulseprior.modelling.cohort import condition, fit_cohort, summary
from pulseprior.modelling.cohort.spikes import caught_on_spikes
from pulseprior.modelling.prediction.packing import pack_trials
from pulseprior.modelling.sampler import history


def test_only_a_session_that_is_both_slow_and_jagged_is_caught(shared_data):
    one = pd.read_csv(shared_data / "prediction" / "vaghi_trials.csv").query("participant == 727")
    packed = pack_trials(pd.concat([one.assign(participant=n) for n in range(3)]), (0, 360), True)
    jagged, smooth = [9.8, -0.45, 0.24, 1.1], [2.0, -7.0, -4.0, 1.1]
    random = np.random.default_rng(0)
    sessions = np.transpose([jagged, smooth, jagged]) + random.normal(0, 0.01, (4, 200, 4, 3))
    sessions[:, :, 0, :2] += np.arange(4).reshape(-1, 1, 1) * 0.3
    assert caught_on_spikes(history.Draws(None, None, None, sessions), packed).tolist() == [0]


def test_the_fit_starts_again_without_a_caught_session(monkeypatch):
    for module in (history, condition):
        monkeypatch.setattr(module, "DRAWS", 20)
    for name, limit in (("R_HAT", np.inf), ("ESS", 0)):
        monkeypatch.setattr(summary, f"GROUP_{name}", limit)
        monkeypatch.setattr(summary, f"SESSION_{name}", limit)
    monkeypatch.setattr(condition, "SLOW_ESS", 0)
    found = iter([[2], []])
    monkeypatch.setattr(condition, "caught_on_spikes", lambda *_: next(found))
    layout, random = Layout.of(4, 1), np.random.default_rng(0)
    values = layout.draw(random, layout.typical_group(1))[1]
    fit = fit_cohort(played_trials(layout, values, 40, random))
    assert fit.sessions["status"].tolist() == ["ok", "ok", "caught_on_spikes", "ok"]
    assert fit.sessions["omega"].isna().tolist() == [False, False, True, False]
    assert fit.posterior["posterior"].sizes["session"] == 3
    assert fit.converged


def test_a_caught_session_stays_if_its_group_cannot_spare_it(monkeypatch):
    layout, random = Layout.of(4, 1, groups=True), np.random.default_rng(0)
    trials = played_trials(layout, layout.draw(random)[1], 40, random).assign(condition="main")
    fits = layout.keys.assign(condition="main", scale_low=0, scale_high=100, circular=0)
    monkeypatch.setattr(condition, "caught_on_spikes", lambda *_: [1])
    for predictors, stays in ((layout.predictors, True), (pd.DataFrame(), False)):
        whole = condition.prepare(trials, fits, predictors, "exchangeable")
        assert (condition._without_spikes(whole, None) is None) == stays
