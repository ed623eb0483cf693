"""Descriptive parts that both tasks share: means by group, correlations and model selection."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from pulseprior.app.compare.inclusion import CELL
from pulseprior.app.compare.sample import ordered_conditions
from pulseprior.app.participants import ID
from pulseprior.modelling.selection import select_models
from pulseprior.modelling.stats.correlations import correlations
from pulseprior.modelling.stats.descriptives import describe
from pulseprior.modelling.stats.multiplicity import with_holm
from pulseprior.reports.study import tables
from pulseprior.reports.study.association_figures import correlation_matrices
from pulseprior.reports.study.document import Part, Picture, Table
from pulseprior.reports.study.labels import counted


def summary_table(
    name: str, caption: str, rows: pd.DataFrame, variables: Sequence[str], keys: Sequence[str]
) -> Table:
    """`keys` orders the row labels: `variable`, and `condition` where there are conditions."""
    by_condition = "condition" in keys
    described = describe(rows, variables, "group", "condition" if by_condition else None)
    if keys[0] == "variable":
        order = {variable: place for place, variable in enumerate(variables)}
        described = described.sort_values("variable", key=lambda v: v.map(order), kind="stable")
    if by_condition and rows["condition"].nunique() == 1:
        keys = ["variable"]
    sizes = rows.groupby("group")[ID].nunique()
    if len(sizes) > 1:
        tests = "ANOVA or χ² test" if described["level"].notna().any() else "ANOVA"
        caption += f" p is from a one-way {tests} of the groups; Holm p corrects for all rows."
    return Table(name, caption, described, tables.descriptives(described, sizes, keys))


def correlation_parts(
    name: str, caption: str, panels: Mapping[str, pd.DataFrame], pairs: Iterable[tuple[str, str]]
) -> list[Part]:
    """`panels` has a table for each condition, or a single one under an empty name."""
    pairs = list(pairs)
    found = [correlations(rows, pairs).assign(condition=key) for key, rows in panels.items()]
    rows = with_holm(pd.concat(found).astype({"p": float}))
    if rows["r"].isna().all():
        return []
    if "" in panels:
        rows = rows.drop(columns="condition")
    if rows["second"].nunique() == 1:
        return [Table(name, f"{caption}.", rows, tables.correlations(rows))]
    sizes = rows.dropna(subset="r")["n"]
    n = "–".join(dict.fromkeys([str(sizes.min()), str(sizes.max())]))
    return [
        Picture(
            name, f"{caption} (Pearson r, n = {n}). * Holm p < 0.05.", correlation_matrices(rows)
        ),
        Table(name, f"{caption}.", rows, tables.correlations(rows), folded=True),
    ]


def selection_parts(task: str, rows: pd.DataFrame, models: Mapping[str, str]) -> list[Part]:
    """`models` gives the title of each column of log evidences."""
    selections: list[pd.DataFrame] = []
    for condition, some in rows.groupby(ordered_conditions(rows["condition"])):
        evidences = some.dropna(subset=list(models)).groupby(ID)[list(models)].sum()
        if len(evidences) > 1:
            selection = select_models(evidences.rename(columns=models))
            table = selection.table.reset_index()
            table.insert(0, "condition", condition)
            selections.append(table.assign(n=selection.n_used, omnibus_risk=selection.omnibus_risk))
    if not selections:
        return []
    table = pd.concat(selections, ignore_index=True)
    columns = {
        "n": ("N", 0),
        "frequency": ("Expected\nfrequency", 2),
        "exceedance": ("Exceedance\nprobability", 3),
        "protected_exceedance": ("Protected exceedance\nprobability", 3),
    }
    caption = "Random-effects model selection, with each person's evidence summed over visits."
    shown = tables.numbers(table, ["condition", "model"], columns)
    parts: list[Part] = [Table(f"{task}_model_selection", caption, table, shown)]
    evidences = rows.rename(columns=models).melt(CELL, list(models.values()), "model")
    if len(gaps := evidences.loc[evidences["value"].isna(), [*CELL, "model"]].sort_values(CELL)):
        caption = (
            f"That selection leaves out {counted(len(gaps.drop_duplicates(CELL)), 'session')} "
            "in which some model's fit gave no evidence."
        )
        shown = tables.laid_out(gaps, list(gaps), {})
        parts.append(Table(f"{task}_lacking_evidence", caption, gaps, shown, folded=True))
    return parts
