"""Test-retest reliability: the consistency ICCs of Shrout and Fleiss (1979), with intervals."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import fdtri

MIN_PEOPLE = 3


@dataclass(frozen=True)
class Icc:
    """An intraclass correlation and its 95% interval. All are NaN where it cannot be had."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan


@dataclass(frozen=True)
class Reliability:
    n_people: int
    n_visits: int
    single: Icc = Icc()
    """ICC(3,1): how reliable one visit's score is."""
    average: Icc = Icc()
    """ICC(3,k): how reliable the mean over all k visits is."""


def intraclass_correlations(scores: ArrayLike) -> Reliability:
    """The ICCs of a people × visits table, from the people who have a score at every visit."""
    table = np.asarray(scores, dtype=float)
    table = table[np.isfinite(table).all(axis=1)]
    n_people, n_visits = table.shape
    if n_people < MIN_PEOPLE or n_visits < 2 or not np.ptp(table, axis=0).any():
        return Reliability(n_people, n_visits)

    centred = table - table.mean(axis=0)
    traits = centred.mean(axis=1, keepdims=True)
    df_people, df_error = n_people - 1, (n_people - 1) * (n_visits - 1)
    between = n_visits * np.sum(traits**2) / df_people
    error = np.sum((centred - traits) ** 2) / df_error
    # The estimate and the limits differ only in the quantile of F that scales the error.
    errors = error * np.array([1.0, *fdtri(df_people, df_error, [0.975, 0.025])])
    single = (between - errors) / (between + (n_visits - 1) * errors)
    average = Icc(*(1 - errors / between).tolist()) if between > 0 else Icc()
    return Reliability(n_people, n_visits, Icc(*single.tolist()), average)
