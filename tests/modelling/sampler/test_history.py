import numpy as np
import pytest

from pulseprior.modelling.sampler.bridge import RAISE, Bridge
from pulseprior.modelling.sampler.hierarchy import LOG_THETA, NO_TILT, TILT_NODES, Group
from pulseprior.modelling.sampler.history import DRAWS, WARM_UP, History
from pulseprior.modelling.sampler.run import BATCH


def group_with(sds, tilt=NO_TILT):
    between = np.broadcast_to(np.reshape(sds, (-1, 1)), (4, np.size(sds), 1))
    return Group(between, between, 0 * between, tilt=tilt)


def history_of(sds, tilt=NO_TILT, second_warm_up=None):
    history = History()
    for sd in sds:
        group = group_with([sd, sd], tilt)
        history.add([(group, group.between)] * 2)
        if history.n_sweeps % BATCH == 0:
            history.trim()
        if second_warm_up and history.n_sweeps == WARM_UP + DRAWS:
            history.warm_up = second_warm_up
    return history


@pytest.mark.parametrize(
    ("n_sweeps", "second_warm_up"),
    [
        (BATCH, None),
        (WARM_UP + DRAWS, None),
        (2760, None),
        (5000, None),
        (1800, 1300),
        (1600, 1300),
    ],
)
def test_a_full_history_keeps_even_draws_from_after_warm_up(n_sweeps, second_warm_up):
    history = history_of(np.arange(1.0, n_sweeps + 1), second_warm_up=second_warm_up)
    kept = history.draws().between[0, :, 0]
    assert history.is_full == (n_sweeps >= (second_warm_up or WARM_UP) + DRAWS)
    assert len(kept) == DRAWS
    if history.is_full:
        assert kept[0] > max(history.warm_up, n_sweeps / 10)
        assert 0 < np.diff(kept).max() <= 2 * np.diff(kept).min()


def test_draws_undo_the_tilt():
    tilt = NO_TILT.copy()
    tilt[LOG_THETA] = np.log(4) * (TILT_NODES > 2)
    kept = history_of(np.repeat([1.0, 3.0] * 7, 50), tilt).draws().between
    assert (kept == 3).mean() == pytest.approx(1 / 5, abs=0.01)


def test_the_bridge_fills_a_valley_and_raises_the_tails_only_so_far():
    random, bridge = np.random.default_rng(0), Bridge()
    assert not bridge.tilt.any()
    bridge.learn(group_with(random.normal([0.8, 3], 0.3, (5000, 2))), rate=1)
    tilt = dict(zip(TILT_NODES.round(1), bridge.tilt[LOG_THETA, 0], strict=True))
    assert max(tilt[0.8], tilt[3.0]) < 0.1
    assert tilt[2.0] > 4
    assert tilt[5.0] == RAISE
