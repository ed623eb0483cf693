import pytest
from hypothesis import given
from hypothesis import strategies as st

from pulseprior.reports.study.labels import bayes_factor, interval, listed, p_value


@given(st.floats(-250, 250))
def test_a_printed_bayes_factor_reads_back_as_its_value(log10_bf):
    text = bayes_factor(log10_bf).translate(str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789"))
    assert float(text.replace(" × 10", "e")) == pytest.approx(10**log10_bf, rel=0.05, abs=0)


def test_numbers_are_written_as_journals_want_them():
    assert [p_value(p) for p in (0.0004, 0.0496, float("nan"))] == ["< 0.001", "0.050", "n/a"]
    assert interval(-0.001, -0.26, 0.3) == "0.00 [−0.26, 0.30]"
    assert listed("abcd", most=2) == "a, b and 2 more"
