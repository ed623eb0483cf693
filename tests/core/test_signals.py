import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pulseprior.signals import Channel

DRIFTING = Channel(
    "ECG", np.arange(5000.0), 100.0, np.array([0, 2000, 4000.0]), np.array([7, 27.01, 47.0])
)


@given(st.floats(-100, 6000))
def test_time_and_index_are_inverses(index):
    assert DRIFTING.index_at(DRIFTING.time_at(index)) == pytest.approx(index, abs=1e-6)


@given(st.floats(0, 50), st.floats(8, 20))
def test_a_slice_keeps_each_sample_at_its_time(start_s, length_s):
    part = DRIFTING.between(start_s, start_s + length_s)
    times = part.time_at(np.arange(len(part.samples)))
    assert times == pytest.approx(DRIFTING.time_at(part.samples))
    assert start_s - 1e-6 <= times[0] <= times[-1] < start_s + length_s


@given(st.integers(0, 4999), st.integers(2, 6000))
def test_an_outline_keeps_a_lone_peak(place, most_points):
    samples = np.zeros(5000)
    samples[place] = 1
    times_s, values = Channel.steady("ECG", samples, 100).outline(most_points)
    assert len(times_s) == len(values) <= most_points
    assert values.max() == 1
