"""Corrected p values, to stand beside the raw ones."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd


def with_holm(tests: pd.DataFrame, family: Sequence[str] = ()) -> pd.DataFrame:
    """Add `p_holm`. Rows that agree in the `family` columns are corrected together.

    statsmodels has this, but runs the garbage collector for each family: half of a report's time.
    """
    tests = tests.reset_index(drop=True)
    ranked = tests.dropna(subset="p").sort_values("p")
    families = [ranked[name] for name in family] or [0 * ranked["p"]]
    n_left = ranked.groupby(families).cumcount(ascending=False) + 1
    return tests.assign(p_holm=(n_left * ranked["p"]).groupby(families).cummax().clip(upper=1))
