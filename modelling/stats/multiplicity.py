"""Corrected p values, to stand beside the raw ones."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd
from statsmodels.stats.multitest import multipletests


def with_holm(tests: pd.DataFrame, family: Sequence[str] = ()) -> pd.DataFrame:
    """Add `p_holm`. Rows that agree in the `family` columns are corrected together."""
    tests = tests.reset_index(drop=True)
    done = tests.dropna(subset="p")
    keys = list(family) or (lambda _: 0)
    corrected = done.groupby(keys, dropna=False)["p"].transform(
        lambda p: multipletests(p, method="holm")[1]
    )
    return tests.assign(p_holm=corrected)
