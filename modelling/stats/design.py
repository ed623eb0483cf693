"""Design matrices for linear models of factors, covariates and their interactions."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd
from scipy.linalg import khatri_rao

from pulseprior.errors import UserError
from pulseprior.signals import Floats

Term = tuple[str, ...]
"""One variable, or several that interact."""


class NotEstimable(UserError):
    """These data cannot support this model. A report may give `variable` its own name."""

    def __init__(self, variable: str, problem: str) -> None:
        super().__init__(f"{variable} {problem}")
        self.variable, self.problem = variable, problem


class TooFewPeople(NotEstimable):
    def __init__(self) -> None:
        super().__init__("too few participants", "have data")


def term_name(term: Term) -> str:
    return " × ".join(term)


def against_first(n_levels: int) -> Floats:
    """Each coefficient is a level's difference from the first, and zero is the levels' average."""
    return np.eye(n_levels)[:, 1:] - 1 / n_levels


@dataclass(frozen=True)
class Design:
    """Covariates are centred and factors sum to zero, so testing a term's columns is Type III."""

    matrix: Floats
    """The intercept comes first."""
    columns: dict[Term, slice]
    codes: dict[str, dict[str, Floats]]
    """For each factor, the coding of each level, in order."""

    def cell(self, levels: Mapping[str, str]) -> Floats:
        """The row for these levels, with other factors averaged and covariates at their means."""
        row = np.zeros(self.matrix.shape[1])
        row[0] = 1
        for term, columns in self.columns.items():
            if all(name in levels for name in term):
                codes = [self.codes[name][levels[name]][:, None] for name in term]
                row[columns] = reduce(khatri_rao, codes)[:, 0]
        return row


def build_design(
    table: pd.DataFrame, terms: Sequence[Term], coding: Callable[[int], Floats] = against_first
) -> Design:
    """Numeric columns are covariates and the rest are factors. No row is ever dropped."""
    if len(table) < 3:
        raise TooFewPeople
    blocks: dict[str, Floats] = {}
    codes = {}
    for name in dict.fromkeys(name for term in terms for name in term):
        values = table[name]
        if values.isna().any():
            raise NotEstimable(name, "has missing values")
        if values.nunique() < 2:
            raise NotEstimable(name, "does not vary")
        if pd.api.types.is_numeric_dtype(values):
            blocks[name] = (values - values.mean()).to_numpy(float)[None, :]
        else:
            factor = pd.Categorical(values).remove_unused_categories()
            contrasts = coding(len(factor.categories))
            codes[name] = dict(zip(factor.categories, contrasts, strict=True))
            blocks[name] = contrasts[factor.codes].T
    parts = [reduce(khatri_rao, [blocks[name] for name in term]) for term in terms]
    edges = np.cumsum([1, *map(len, parts)]).tolist()
    columns = {term: slice(*edges[index : index + 2]) for index, term in enumerate(terms)}
    return Design(np.vstack([np.ones(len(table)), *parts]).T, columns, codes)


def require_estimable(design: Design, outcome: pd.Series) -> None:
    n_rows, n_columns = design.matrix.shape
    if n_rows <= n_columns + 1:
        raise TooFewPeople
    if not np.isfinite(outcome.to_numpy(float)).all():
        raise NotEstimable(str(outcome.name), "has missing values")
    whole = np.column_stack([design.matrix, outcome - outcome.mean()])
    novelty = np.abs(np.diag(np.linalg.qr(whole, mode="r")))
    redundant = novelty <= 1e-7 * np.linalg.norm(whole, axis=0)
    for term, columns in design.columns.items():
        if redundant[columns].any():
            raise NotEstimable(
                term_name(term),
                "cannot be told apart from the other terms "
                "(a cell is empty, or one variable follows from others)",
            )
    if redundant[-1] or outcome.nunique() < 2:
        raise NotEstimable(str(outcome.name), "has no variation left to test against")
