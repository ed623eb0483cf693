import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pulseprior.acquisition.synthetic import SyntheticHeart

NEAR_S = np.arange(-0.03, 0.03, 1e-4)


@given(st.integers(0, 99), st.floats(45, 130), st.floats(0.1, 0.3))
def test_peaks_and_feet_are_where_the_heart_says(seed, rate_bpm, transit_s):
    heart = SyntheticHeart(seed, rate_bpm, transit_s=transit_s, noise_mv=0)
    around = heart.beats(0, 20)[:, None] + NEAR_S
    assert np.abs(NEAR_S[heart.ecg(around).argmax(axis=1)]).max() < 2e-4
    assert abs(NEAR_S[heart.ppg(around + transit_s).mean(axis=0).argmin()]) < 0.004


@given(st.floats(0, 5000), st.sampled_from(["ECG", "PPG", "Respiration"]))
def test_a_moment_is_the_same_in_any_stretch(start_s, name):
    heart, times_s = SyntheticHeart(3), start_s + np.arange(500) / 250
    longer = heart.signal(name, np.r_[times_s, 20000])
    assert np.array_equal(heart.signal(name, times_s), longer[:-1])


def test_each_kind_of_variability_has_its_size():
    irregular = np.diff(SyntheticHeart(1, 60, 0, 0.05).beats(0, 3000))
    assert (irregular.mean(), irregular.std()) == pytest.approx((1, 0.05), abs=0.005)
    heart = SyntheticHeart(1, 60, 0.05, 0)
    beats = heart.beats(0, 300)
    filling = np.diff(heart.respiration(beats))
    assert np.corrcoef(filling, np.diff(beats))[0, 1] < -0.95
    assert np.ptp(np.diff(beats)) == pytest.approx(0.1, rel=0.15)
