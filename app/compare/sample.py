"""The analysed sample: estimates joined with groups, covariates and symptoms."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from pulseprior.app.compare import people as roster
from pulseprior.app.compare.inclusion import Included, include
from pulseprior.app.participants import ID
from pulseprior.app.results import Results
from pulseprior.errors import UserError
from pulseprior.protocols.analysis import Analysis
from pulseprior.reports.study.document import Notice
from pulseprior.reports.study.labels import VARIABLES, in_condition, listed

HEART_CONDITIONS = ["guessing", "no_guessing", "breath_hold"]
_CONDITION_ORDER = [*HEART_CONDITIONS, "tone"]


@dataclass(frozen=True, eq=False)
class Grouping:
    name: str
    title: str
    labels: pd.Series


@dataclass(frozen=True, eq=False)
class Sample:
    analysis: Analysis
    included: Included
    everyone: pd.DataFrame
    """By ID, those left out too: `group` and all that is known about them."""
    people: pd.DataFrame
    """Those of `everyone` who are analysed."""
    groupings: Sequence[Grouping]
    """The divisions to test, coarsest first."""
    symptom_people: pd.DataFrame
    notices: Sequence[Notice]

    def by_person(self, estimates: pd.DataFrame) -> pd.DataFrame:
        """A row for each person and condition, averaged over visits, beside their own columns."""
        measures = [name for name in VARIABLES if name in estimates and name != "condition"]
        keys = [estimates[ID], ordered_conditions(estimates["condition"])]
        means = estimates[measures].astype(float).groupby(keys).mean()
        return means.reset_index().join(self.people, on=ID)


def build_sample(results: Results, analysis: Analysis) -> Sample:
    included = include(results, analysis)
    analysed = sorted({*included.blocks[ID], *included.games[ID]})
    if not analysed:
        reasons = listed(included.exclusions["reason"].unique()) or "none has a task's data"
        raise UserError(f"No session can be analysed ({reasons}). Run or import some first.")
    if len(analysed) == 1 and analysis.columns:
        raise UserError(
            f"Only {analysed[0]} can be analysed, and one participant is too few for the groups, "
            "covariates or symptoms of the analysis file. Run compare when there are more; until "
            "then, read the session's own report."
        )
    everyone = roster.read_people(results, included.sessions, analysis)
    notices = roster.unmatched(everyone, results)
    try:
        everyone["group"], about_groups = roster.grouped(
            everyone["group"], analysed, analysis.groups
        )
        people = everyone.loc[analysed]
        has_controls = analysis.groups is not None and analysis.groups.control is not None
        control = people["group"].cat.categories[0]
        only_patients = has_controls and analysis.symptoms_in == "patients"
        symptom_people = people[people["group"] != control] if only_patients else people
        gaps = roster.require_values(people, analysis.covariates, analysis)
        gaps += roster.require_values(symptom_people, analysis.symptoms, analysis)
    except UserError as error:
        # A mistyped ID shows up twice: as a person with no values, and as values with no person.
        raise UserError(" ".join([str(error), *(notice.text for notice in notices)])) from None

    groupings = [Grouping("groups", "by group", people["group"])] if analysis.groups else []
    if has_controls and people["group"].nunique() > 2:
        pooled = roster.pool_patients(people["group"], control)
        groupings = [
            Grouping("pooled", "patients as one group", pooled),
            Grouping("diagnosis", "by diagnosis", people["group"]),
        ]
    notices += about_groups + gaps
    return Sample(analysis, included, everyone, people, groupings, symptom_people, notices)


def ordered_conditions(conditions: pd.Series) -> pd.Series:
    held = set(conditions.unique())
    order = [name for name in _CONDITION_ORDER if name in held]
    return conditions.astype(pd.CategoricalDtype([*order, *sorted(held - set(order))]))


def regrouped(rows: pd.DataFrame, labels: pd.Series) -> pd.DataFrame:
    return rows.assign(group=labels.reindex(rows[ID]).array)


def held(rows: pd.DataFrame, names: Sequence[str]) -> list[str]:
    """Those of the columns that hold any value."""
    return [name for name in names if name in rows and rows[name].notna().any()]


def side_by_side(rows: pd.DataFrame, variables: Sequence[str]) -> pd.DataFrame:
    """A row for each person, with a column for each variable and condition."""
    wide = rows.pivot(index=ID, columns="condition", values=list(variables))
    several = rows["condition"].nunique() > 1
    return wide.set_axis([in_condition(*pair) if several else pair[0] for pair in wide], axis=1)
