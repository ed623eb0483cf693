"""From who came to which visit, and what is known about them, to the model's terms."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from pulseprior.errors import UserError
from pulseprior.modelling.reliability import in_visit_order
from pulseprior.modelling.sampler.hierarchy import Hierarchy

Structure = Literal["exchangeable", "published"]
QUANTITIES = ("mean", "sd_between", "sd_within", "icc")
MAX_TERMS = 60
# A level with one of these names is the one that the others are compared with.
REFERENCE_NAMES = ("control", "controls", "healthy", "hc", "placebo")


@dataclass(frozen=True, eq=False)
class Term:
    name: str
    meaning: str
    column: pd.Series
    """A value for each session."""


@dataclass(frozen=True, eq=False)
class Design:
    hierarchy: Hierarchy
    terms: list[Term]


def build_design(keys: pd.DataFrame, predictors: pd.DataFrame, structure: Structure) -> Design:
    """`keys` has each session's `participant` and `session`, a person's rows together."""
    visits = keys["session"]
    first, *later = in_visit_order(visits)
    known = _known_of(keys["participant"].unique(), predictors)
    effects = [term for name in known for term in _effects(str(name), known[name])]
    where = f"at {first}" if later else ""
    zero = "with each predictor at its mean or reference" if effects else ""
    terms = [
        Term("mean", " ".join(filter(None, ["group mean", where, zero])), pd.Series(1, keys.index)),
        *(Term(f"visit[{visit}]", f"{visit} − {first}", visits == visit) for visit in later),
        *(Term(t.name, t.meaning, keys["participant"].map(t.column)) for t in effects),
    ]
    if len(terms) > MAX_TERMS:
        raise UserError(
            f"The visits and predictors make {len(terms)} terms, and the limit is {MAX_TERMS}. "
            "Use fewer predictors, and give the same visit one session label for everyone."
        )
    matrix = np.column_stack([term.column.to_numpy(float) for term in terms])
    for n, term in enumerate(terms, 1):
        if np.linalg.matrix_rank(matrix[:, :n]) < n:
            raise UserError(
                f"{term.name} says nothing that the visits and the predictors before it do not, "
                "so their effects cannot be told apart. Leave one of them out."
            )
    # With one visit each, a visit's noise cannot be told from the person, and counts as theirs.
    single = keys["participant"].is_unique
    anchored = single | ((visits == first).to_numpy() & (structure == "published"))
    return Design(Hierarchy(pd.factorize(keys["participant"])[0], anchored, matrix), terms)


def _known_of(people: Iterable[object], predictors: pd.DataFrame) -> pd.DataFrame:
    if predictors.index.has_duplicates:
        twice = predictors.index[predictors.index.duplicated()][0]
        raise UserError(f"The predictors list {twice} twice. Keep one row for each participant.")
    known = predictors.reindex(people).replace([np.inf, -np.inf], np.nan)
    for name, values in known.items():
        if name in (*QUANTITIES, "visit"):
            raise UserError(f"The model has a quantity named {name} already. Rename that column.")
        if len(lacking := values.index[values.isna()]):
            more = f" and {len(lacking) - 10} more" if len(lacking) > 10 else ""
            raise UserError(
                f"There is no {name} for {', '.join(map(str, lacking[:10]))}{more}. "
                "Fill it in, or leave that predictor out."
            )
        if values.nunique() < 2:
            raise UserError(f"Everyone has the same {name}, so it has no effect. Leave it out.")
    return known


def _effects(name: str, values: pd.Series) -> Iterator[Term]:
    """A number's effect is per SD. Words, or just two numbers, are groups."""
    if pd.api.types.is_numeric_dtype(values) and values.nunique() > 2:
        mean, sd = values.mean(), values.std()
        yield Term(name, f"per SD ({sd:.3g}) from a mean of {mean:.3g}", (values - mean) / sd)
        return
    sizes = values.astype("category").cat.remove_unused_categories().value_counts(sort=False)
    if sizes.min() < 2:
        alone = values.index[values == sizes.idxmin()][0]
        raise UserError(
            f"Only {alone} has the {name} {_named(sizes.idxmin())}, and a group needs two people. "
            "Correct it, or merge that group with another."
        )
    levels = list(sizes.index)
    if not isinstance(values.dtype, pd.CategoricalDtype):
        levels.sort(key=lambda level: str(level).lower() not in REFERENCE_NAMES)
    reference, *others = levels
    for level in others:
        label = f"{name}[{_named(level)}]" if len(others) > 1 else name
        yield Term(label, f"{_named(level)} − {_named(reference)}", values == level)


def _named(level: object) -> str:
    return f"{level:g}" if isinstance(level, float) else str(level)
