"""Effects of group and condition on a task's estimates: F tests, contrasts and Bayes factors."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import pandas as pd

from pulseprior.app.compare.attempts import attempt
from pulseprior.app.compare.sample import Grouping, Sample, held, regrouped
from pulseprior.modelling.stats import contrasts
from pulseprior.modelling.stats.bayes_factors import bayes_factors
from pulseprior.modelling.stats.design import NotEstimable, Term, term_name
from pulseprior.modelling.stats.mixed import LinearFit, fit_linear
from pulseprior.modelling.stats.multiplicity import with_holm
from pulseprior.reports.study import tables
from pulseprior.reports.study.document import Part, Table
from pulseprior.reports.study.labels import label

_FACTORIAL = [("group",), ("condition",), ("group", "condition")]
_FAMILIES = "Holm p corrects each effect across the parameters, and across the other measures."


@dataclass(frozen=True)
class Outcomes:
    """The model's parameters and the other measures are two families for Holm's correction."""

    task: str
    parameters: Sequence[str]
    others: Sequence[str]
    primary: str | None = None
    """Its contrasts get a table of their own."""

    def held_in(self, rows: pd.DataFrame) -> list[str]:
        return held(rows, [*self.parameters, *self.others])


def condition_effects(rows: pd.DataFrame, outcomes: Outcomes) -> list[Part]:
    what = f"the {outcomes.task} measures, by condition"
    fits, parts = _fit_each(rows, outcomes, [("condition",)], what)
    if not fits:
        return parts
    tests = _f_tests(fits, outcomes)
    pairs = _stacked(fits, lambda fit: contrasts.pairwise_contrasts(fit, "condition"))
    pairs, family = _corrected(pairs, outcomes)
    name = f"{outcomes.task}_conditions"
    caption = f"Effect of condition across all participants, with no covariates. {_FAMILIES}"
    about_pairs = f"Differences between conditions. {family}"
    return [
        *parts,
        Table(f"{name}_f_tests", caption, tests, tables.f_tests(tests)),
        Table(f"{name}_contrasts", about_pairs, pairs, tables.contrasts(pairs), folded=True),
    ]


def group_effects(
    sample: Sample, rows: pd.DataFrame, outcomes: Outcomes, own_terms: Sequence[Term] = ()
) -> list[Part]:
    factors = ["group", "condition"] if rows["condition"].nunique() > 1 else ["group"]
    terms = _FACTORIAL if len(factors) == 2 else _FACTORIAL[:1]
    terms = [*terms, *((name,) for name in sample.analysis.covariates), *own_terms]
    parts: list[Part] = []
    evidence = []
    for grouping in sample.groupings:
        grouped = regrouped(rows, grouping.labels)
        what = f"the {outcomes.task} measures, {grouping.title}"
        fits, untested = _fit_each(grouped, outcomes, terms, what)
        parts += untested
        if fits:
            parts += _model_tables(fits, outcomes, grouping, factors)
        for outcome in fits:
            found = bayes_factors(grouped.dropna(subset=outcome), outcome, factors)
            evidence.append(found.assign(outcome=outcome, grouping=grouping.title.capitalize()))
    if evidence:
        parts.append(_bayes_table(pd.concat(evidence, ignore_index=True), outcomes))
    return parts


def _fit_each(
    rows: pd.DataFrame, outcomes: Outcomes, terms: Sequence[Term], what: str
) -> tuple[dict[str, LinearFit], list[Part]]:
    def fit(outcome: str) -> LinearFit:
        own = [term for term in terms if outcome not in term]
        complete = rows.dropna(subset=list({outcome, *(name for term in own for name in term)}))
        if ("group",) in own:
            _require_two_in_each_cell(complete, rows)
        return fit_linear(complete, outcome, own)

    return attempt(what, {outcome: partial(fit, outcome) for outcome in outcomes.held_in(rows)})


def _require_two_in_each_cell(complete: pd.DataFrame, rows: pd.DataFrame) -> None:
    sizes = complete.groupby(["group", "condition"], observed=False).size()
    for group in rows["group"].unique():
        for condition in complete["condition"].unique():
            if (size := sizes[group, condition]) < 2:
                who = "only one participant" if size else "nobody"
                where = f" in {name}" if (name := label(condition)) else ""
                raise NotEstimable("the group", f"{group} has {who} with values{where}")


def _model_tables(
    fits: Mapping[str, LinearFit], outcomes: Outcomes, grouping: Grouping, factors: Sequence[str]
) -> list[Part]:
    name, title = f"{outcomes.task}_{grouping.name}", grouping.title
    tests = _f_tests(fits, outcomes)
    of_design = tests["term"].isin(list(map(term_name, _FACTORIAL)))
    design, covariates = tests[of_design], tests[~of_design]
    adjusted = ", adjusted for the covariates" if len(covariates) else ""
    model = "Mixed models" if len(factors) == 2 else "Linear models"
    caption = f"{model}, {title}{adjusted}: Type III F tests. {_FAMILIES}"
    parts: list[Part] = [Table(f"{name}_f_tests", caption, design, tables.f_tests(design))]
    if len(covariates):
        shown = tables.f_tests(covariates)
        caption = f"The covariates of those models ({title})."
        parts.append(Table(f"{name}_covariates", caption, covariates, shown, folded=True))

    means = _stacked(fits, lambda fit: contrasts.marginal_means(fit, factors))
    caption = f"Estimated marginal means, {title}{adjusted}."
    parts.append(Table(f"{name}_means", caption, means, tables.marginal_means(means), folded=True))

    pairs, family = _corrected(_stacked(fits, lambda fit: _simple_effects(fit, factors)), outcomes)
    caption = f"Post-hoc contrasts, {title}{adjusted}. {family}"
    if outcomes.primary and outcomes.primary in fits:
        own = pairs[pairs["outcome"] == outcomes.primary]
        about = f"{label(outcomes.primary)}. {caption}"
        parts.append(
            Table(f"{name}_{outcomes.primary}_contrasts", about, own, tables.contrasts(own))
        )
    shown = tables.contrasts(pairs)
    return [*parts, Table(f"{name}_contrasts", caption, pairs, shown, folded=len(factors) == 2)]


def _simple_effects(fit: LinearFit, factors: Sequence[str]) -> pd.DataFrame:
    if len(factors) == 1:
        return contrasts.pairwise_contrasts(fit, "group")
    both_ways = (factors, factors[::-1])
    return pd.concat([contrasts.pairwise_contrasts(fit, *order) for order in both_ways])


def _f_tests(fits: Mapping[str, LinearFit], outcomes: Outcomes) -> pd.DataFrame:
    tests = _stacked(fits, lambda fit: contrasts.f_tests(fit).assign(n_people=fit.n_people))
    return _across_outcomes(tests, outcomes, ["term"])


def _corrected(pairs: pd.DataFrame, outcomes: Outcomes) -> tuple[pd.DataFrame, str]:
    """With the family in words. A lone contrast is its F test, and is corrected like it."""
    if pairs["outcome"].is_unique:
        return _across_outcomes(pairs, outcomes, []), _FAMILIES
    return with_holm(pairs, ["outcome"]), "Holm p corrects for all the contrasts of an outcome."


def _across_outcomes(tests: pd.DataFrame, outcomes: Outcomes, alike: Sequence[str]) -> pd.DataFrame:
    tests = tests.assign(family=tests["outcome"].isin(outcomes.parameters))
    return with_holm(tests, ["family", *alike]).drop(columns="family")


def _stacked(
    fits: Mapping[str, LinearFit], table_of: Callable[[LinearFit], pd.DataFrame]
) -> pd.DataFrame:
    stacked = pd.concat({name: table_of(fit) for name, fit in fits.items()}, names=["outcome"])
    return stacked.reset_index("outcome").reset_index(drop=True)


def _bayes_table(evidence: pd.DataFrame, outcomes: Outcomes) -> Table:
    order = {name: place for place, name in enumerate([*outcomes.parameters, *outcomes.others])}
    evidence = evidence.sort_values("outcome", key=lambda names: names.map(order), kind="stable")
    evidence = evidence[["outcome", "grouping", "model", "log10_bf"]]
    caption = (
        "JZS Bayes factors against the model with no effect of group or condition, without "
        "covariates."
    )
    if not evidence["outcome"].is_unique:
        caption += (
            " The ratio of two factors compares their models. "
            "★ An outcome's best model, where that is not the null."
        )
    return Table(
        f"{outcomes.task}_bayes_factors", caption, evidence, tables.bayes_factors(evidence)
    )
