from contextlib import closing
from itertools import islice

import numpy as np
from cohorts import Layout, played_trials

from pulseprior.modelling.cohort import Settings, fit_cohort, sampler


def test_chains_moved_to_a_process_give_the_same_draws(monkeypatch):
    layout, random = Layout.of(4, 2), np.random.default_rng(0)
    trials = played_trials(layout, layout.draw(random, layout.typical_group(0.7))[1], 60, random)
    draws = []

    def four_batches_both_ways(*arguments):
        for handover in (sampler.LONG_RUN, sampler.BATCH):
            monkeypatch.setattr(sampler, "LONG_RUN", handover)
            with closing(sampler.sample(*arguments)) as histories:
                *_, history = islice(histories, 4)
            draws.append(history.draws().sessions)
        yield history

    monkeypatch.setattr("pulseprior.modelling.cohort.condition.sample", four_batches_both_ways)
    fit_cohort(trials, settings=Settings(budget_s=0.001))
    np.testing.assert_array_equal(*draws)
