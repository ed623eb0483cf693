"""Effects of group and symptoms, estimated inside the cohort model.

Each takes minutes, so it is fitted only when asked for, stored under a digest of all that it
depends on, and shown for as long as that digest holds.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from pulseprior import __version__
from pulseprior.app.compare.sample import Sample
from pulseprior.app.participants import ID
from pulseprior.app.progress import progress_bar
from pulseprior.files import read_tsv, write_tsv
from pulseprior.reports.study import tables
from pulseprior.reports.study.document import Notice, Part, Section, Table
from pulseprior.reports.study.labels import listed

UNCONVERGED = Notice(
    "Some effects inside the cohort model have not converged; do not report those. "
    "Run compare with --cohort again, and more --minutes."
)


def cohort_section(
    sample: Sample, trials: pd.DataFrame, store: Path, minutes: float | None
) -> Section:
    """`minutes` is the time allowed for each fit that is lacking; with None, none is fitted."""
    structure = sample.analysis.prediction.cohort_structure
    found, lacking = [], []
    for name, predictors in _questions(sample, trials):
        own = trials[trials[ID].isin(predictors.index)]
        path = store / f"{_digest(own, predictors, structure)}.tsv"
        if minutes and not (path.exists() and read_tsv(path)["converged"].all()):
            write_tsv(path, _fit(name, own, predictors, structure, minutes))
        if path.exists():
            found.append(read_tsv(path))
        else:
            lacking.append(name)
    parts: list[Part] = []
    if found:
        table = pd.concat(found, ignore_index=True)
        adjusted = f", adjusted for {listed(sample.analysis.covariates)}"
        caption = (
            f"Effects on the parameters inside the hierarchical model ({structure} structure), "
            "in each parameter's units: a group's difference from the first group, or the change "
            f"per SD of a symptom{adjusted if sample.analysis.covariates else ''}. "
            "The tail is the probability of the opposite sign."
        )
        parts.append(Table("cohort_effects", caption, table, tables.posterior_effects(table)))
        if not table["converged"].all():
            parts.append(UNCONVERGED)
    if lacking:
        parts.append(
            Notice(
                f"The effect of {listed(lacking)} inside the cohort model has not been fitted to "
                "these data. Add --cohort to fit it once; that takes minutes."
            )
        )
    return Section("Effects inside the cohort model", parts)


def _questions(sample: Sample, trials: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """One model for the groups and one for each symptom, each with the covariates."""
    covariates = list(sample.analysis.covariates)
    asked = [("group", sample.people.assign(group=g.labels)) for g in sample.groupings[:1]]
    asked += [(symptom, sample.symptom_people) for symptom in sample.analysis.symptoms]
    for name, people in asked:
        predictors = people.loc[people.index.isin(trials[ID]), [name, *covariates]].dropna()
        if predictors[name].nunique() > 1:
            yield name, predictors


def _digest(trials: pd.DataFrame, predictors: pd.DataFrame, structure: str) -> str:
    orders = [
        list(predictors[name].cat.categories) for name in predictors.select_dtypes("category")
    ]
    digest = hashlib.sha256(repr((__version__, structure, list(predictors), orders)).encode())
    for table in (trials.reset_index(drop=True), predictors):
        digest.update(pd.util.hash_pandas_object(table).to_numpy().tobytes())
    return digest.hexdigest()[:20]


def _fit(
    name: str, trials: pd.DataFrame, predictors: pd.DataFrame, structure: str, minutes: float
) -> pd.DataFrame:
    from pulseprior.modelling.cohort import fit_cohort

    with progress_bar("Fitting the cohort model") as progress:
        fit = fit_cohort(
            trials, predictors, structure=structure, budget_s=60 * minutes, progress=progress
        )
    quantity = fit.group["quantity"]
    rows = fit.group[(quantity == name) | quantity.str.startswith(f"{name}[")]
    rows = rows.rename(columns={"quantity": "predictor", "mean": "effect"})
    tail = rows["p_positive"].clip(upper=1 - rows["p_positive"])
    return rows.drop(columns="p_positive").assign(tail=tail, n=len(predictors))
