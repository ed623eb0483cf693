"""Grubbs's two-sided test, repeated until it finds no more."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy import stats


def grubbs_outliers(values: pd.Series, alpha: float, tolerance: float = 0.0) -> pd.DataFrame:
    """The outliers in the order found, under their labels in `values`, with `value`, `g` and `p`.

    A value within `tolerance` of the median is never one. Where nearly all counts are equal the
    SD shrinks towards zero, and the bare test would go on to reject every count that differs.
    """
    left, found = values.dropna().astype(float), {}
    while len(left) > 2:
        distances = (left - left.mean()).abs()
        label, n = distances.idxmax(), len(left)
        if abs(left[label] - left.median()) <= tolerance:
            break
        g = distances[label] / left.std()
        t = np.sqrt(n * (n - 2) * g**2 / max((n - 1) ** 2 - n * g**2, 1e-300 * n**3))
        p = 2 * n * stats.t.sf(t, n - 2)
        if p >= alpha:
            break
        found[label] = (left[label], g, p)
        left = left.drop(label)
    return pd.DataFrame(list(found.values()), index=list(found), columns=["value", "g", "p"])
