"""Tests on a fitted linear model: F for each term, marginal means and their differences."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations, product

import numpy as np
import pandas as pd
from scipy import stats

from pulseprior.modelling.stats.design import Term, term_name
from pulseprior.modelling.stats.mixed import LinearFit
from pulseprior.signals import Floats


def f_tests(fit: LinearFit) -> pd.DataFrame:
    """Type III tests. Several degrees of freedom are pooled as by Fai and Cornelius (1996)."""
    rows = []
    for term, columns in fit.design.columns.items():
        variances, axes = np.linalg.eigh(fit.covariance[columns, columns])
        independent = axes.T @ np.eye(len(fit.coefficients))[columns]
        f = np.mean((independent @ fit.coefficients) ** 2 / variances)
        each = np.array([fit.degrees_of_freedom(contrast) for contrast in independent])
        if each.min() > 2:
            expected = np.sum(each / (each - 2))
            df = 2 * expected / (expected - len(each))
        else:
            df = each.min()
        rows.append((term_name(term), f, len(each), df, stats.f.sf(f, len(each), df)))
    return pd.DataFrame(rows, columns=["term", "f", "df_effect", "df_error", "p"])


def coefficient_tests(fit: LinearFit, terms: Sequence[Term]) -> pd.DataFrame:
    """A row for each coefficient. A factor's is the difference of `level` from its first level."""
    labels, contrasts = [], []
    for term in terms:
        levels = [list(fit.design.codes[name])[1:] for name in term if name in fit.design.codes]
        labels += [(term_name(term), ", ".join(cell) or None) for cell in product(*levels)]
        contrasts += list(np.eye(len(fit.coefficients))[fit.design.columns[term]])
    return pd.DataFrame(labels, columns=["term", "level"]).join(_t_tests(fit, contrasts))


def marginal_means(fit: LinearFit, factors: Sequence[str]) -> pd.DataFrame:
    cells = _cells(fit, factors)
    means = _t_tests(fit, [fit.design.cell(cell) for cell in cells])
    return pd.DataFrame(cells).join(means.drop(columns=["t", "p"]))


def pairwise_contrasts(fit: LinearFit, factor: str, within: str | None = None) -> pd.DataFrame:
    """Each level of `factor` (`first`) minus each earlier one, at each level of `within`."""
    labels, contrasts = [], []
    for cell in _cells(fit, [within] if within else []):
        for second, first in combinations(fit.design.codes[factor], 2):
            labels.append((cell[within] if within else None, first, second))
            contrasts.append(
                fit.design.cell({**cell, factor: first}) - fit.design.cell({**cell, factor: second})
            )
    named = pd.DataFrame(labels, columns=["within", "first", "second"])
    return named.join(_t_tests(fit, contrasts))


def _cells(fit: LinearFit, factors: Sequence[str]) -> list[dict[str, str]]:
    levels = product(*(fit.design.codes[name] for name in factors))
    return [dict(zip(factors, cell, strict=True)) for cell in levels]


def _t_tests(fit: LinearFit, contrasts: Sequence[Floats]) -> pd.DataFrame:
    rows = np.array(contrasts)
    estimate = rows @ fit.coefficients
    se = np.sqrt(np.sum(rows @ fit.covariance * rows, axis=1))
    df = [fit.degrees_of_freedom(row) for row in rows]
    margin = stats.t.ppf(0.975, df) * se
    return pd.DataFrame(
        {
            "estimate": estimate,
            "se": se,
            "low": estimate - margin,
            "high": estimate + margin,
            "df": df,
            "t": estimate / se,
            "p": 2 * stats.t.sf(np.abs(estimate / se), df),
        }
    )
