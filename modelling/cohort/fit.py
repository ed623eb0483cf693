"""Fitting the hierarchical model: a hierarchy for each condition, sampled until it converges."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING, get_args

import pandas as pd

from pulseprior.errors import UserError
from pulseprior.interfaces import Progress
from pulseprior.modelling.cohort import summary
from pulseprior.modelling.cohort.design import Design, Structure, build_design
from pulseprior.modelling.cohort.paths import pooled_paths
from pulseprior.modelling.cohort.sampler import DRAWS, WARM_UP, Draws, sample
from pulseprior.modelling.prediction.fit import fit_prediction
from pulseprior.modelling.prediction.packing import Packed, pack_checked
from pulseprior.modelling.prediction.trials import KEYS, Scale, check_trials

if TYPE_CHECKING:
    from arviz import InferenceData

SCALE_COLUMNS = ["scale_low", "scale_high", "circular"]
MIN_PEOPLE = 2
TOO_FEW_PEOPLE = "too_few_people"
LEAST_BUDGET_S, BUDGET_PER_SESSION_S = 160.0, 0.85
CHECK_GROWTH = 1.1
PROGRESS_STEPS = 1000


@dataclass(frozen=True)
class Settings:
    structure: Structure = "exchangeable"
    budget_s: float | None = None
    """The most time for sampling. By default it grows with the cohort."""
    seed: int = 0

    def __post_init__(self) -> None:
        if self.structure not in get_args(Structure):
            known = " or ".join(get_args(Structure))
            raise UserError(f"There is no structure named {self.structure}. Choose {known}.")
        if self.budget_s is not None and not self.budget_s > 0:
            raise UserError("The time allowed must be more than zero.")


@dataclass(frozen=True, eq=False)
class CohortFit:
    group: pd.DataFrame
    sessions: pd.DataFrame
    """A row for each session and condition. Those set aside have no estimates or verdict."""
    trajectories: pd.DataFrame
    posterior: InferenceData

    @property
    def converged(self) -> bool:
        return bool(self.group["converged"].all() and self.sessions["converged"].all())


@dataclass(frozen=True, eq=False)
class _Condition:
    name: str
    trials: pd.DataFrame
    packed: Packed
    design: Design


def fit_cohort(
    trials: pd.DataFrame,
    scale: Scale = (0, 100),
    circular: bool = False,
    predictors: pd.DataFrame | None = None,
    settings: Settings | None = None,
    progress: Progress | None = None,
) -> CohortFit:
    """Fit the trials that `fit_prediction` takes. `predictors` is indexed by participant."""
    trials = check_trials(trials, scale, circular)
    if "participant" not in trials:
        raise UserError("The trials have no column participant. A cohort needs it; add it.")
    absent = {"session": 1, "condition": "main"}
    trials = trials.assign(**{name: fill for name, fill in absent.items() if name not in trials})
    fits = fit_prediction(trials, scale, circular)
    fits[SCALE_COLUMNS] = [*scale, float(circular)]
    return pool_sessions(trials, fits, predictors, settings or Settings(), progress)


def pool_sessions(
    trials: pd.DataFrame,
    fits: pd.DataFrame,
    predictors: pd.DataFrame | None,
    settings: Settings,
    progress: Progress | None = None,
) -> CohortFit:
    """The same, given each session's own fit, with its `status` and its `SCALE_COLUMNS`.

    Only `ok` sessions are pooled. A spike in an unstable one's likelihood would hold a chain,
    and the model does not describe the others at all.
    """
    keys = list(KEYS)
    usable = fits["status"] == "ok"
    n_people = fits["participant"].where(usable).groupby(fits["condition"]).transform("nunique")
    fits = fits.assign(status=fits["status"].mask(usable & (n_people < MIN_PEOPLE), TOO_FEW_PEOPLE))
    conditions = [
        _prepare(str(name), trials, rows, predictors, settings.structure)
        for name, rows in fits[fits["status"] == "ok"].groupby("condition", observed=True)
    ]
    if not conditions:
        raise UserError(
            f"A cohort needs usable prediction trials of one condition from at least {MIN_PEOPLE} "
            f"people, and there are {max(n_people, default=0)}. Run or import more sessions."
        )
    sizes = [len(condition.packed.keys) for condition in conditions]
    budget_s = settings.budget_s or max(LEAST_BUDGET_S, BUDGET_PER_SESSION_S * sum(sizes))
    end_s = time.monotonic() + budget_s
    groups, sessions, paths, posteriors = [], [], [], []
    for index, condition in enumerate(conditions):

        def report(share: float, index: int = index) -> None:
            if progress:
                done = (sum(sizes[:index]) + share * sizes[index]) / sum(sizes)
                progress(round(done * PROGRESS_STEPS), PROGRESS_STEPS)

        allowed_s = (end_s - time.monotonic()) * sizes[index] / sum(sizes[index:])
        draws, group, estimates = _converge(condition, settings.seed, allowed_s, report)
        own = condition.packed.keys
        beliefs, means = pooled_paths(draws, condition.packed)
        groups.append(group.assign(condition=condition.name))
        sessions.append(pd.concat([own, estimates, means], axis=1))
        paths.append(_outcomes(condition).join(beliefs))
        labels = [" ".join(map(str, key)) for key in own.itertuples(index=False)]
        posteriors.append(summary.posterior_of(draws, condition.design, labels, condition.name))
    table = fits[[*keys, "status", "n_scored"]].merge(pd.concat(sessions), "left", keys)
    table.loc[~table["converged"].fillna(True), "status"] = "not_converged"
    trajectories = pd.concat(paths).merge(table[[*keys, "converged"]], on=keys)
    return CohortFit(
        pd.concat(groups, ignore_index=True), table, trajectories, summary.joined(posteriors)
    )


def _prepare(
    name: str,
    trials: pd.DataFrame,
    fits: pd.DataFrame,
    predictors: pd.DataFrame | None,
    structure: Structure,
) -> _Condition:
    scales = fits.drop_duplicates(SCALE_COLUMNS)
    if len(scales) > 1:
        first, other = (f"{row.participant} {row.session}" for row in scales[:2].itertuples())
        raise UserError(
            f"In the condition {name}, {first} and {other} played on different scales, so they "
            "are different tasks. Give each task its own condition name, or its own study."
        )
    low, high, circular = scales[SCALE_COLUMNS].iloc[0]
    own = trials.merge(fits[list(KEYS)]).sort_values("participant", kind="stable")
    checked = check_trials(own, (low, high), bool(circular))
    packed = pack_checked(checked, (low, high), bool(circular))
    known = pd.DataFrame() if predictors is None else predictors
    return _Condition(name, checked, packed, build_design(packed.keys, known, structure))


def _outcomes(condition: _Condition) -> pd.DataFrame:
    columns = [name for name in (*KEYS, "block", "trial", "outcome") if name in condition.trials]
    return condition.trials[columns].dropna(subset="outcome").reset_index(drop=True)


def _converge(
    condition: _Condition, seed: int, allowed_s: float, report: Callable[[float], None]
) -> tuple[Draws, pd.DataFrame, pd.DataFrame]:
    """The draws, the group's table and the sessions', once converged or out of time."""
    start_s, due, share = time.monotonic(), float(WARM_UP + DRAWS), 0.0
    needed = 3 * due
    with closing(sample(condition.design.hierarchy, condition.packed, seed)) as histories:
        while True:
            history = next(histories)
            spent = (time.monotonic() - start_s) / max(allowed_s, 1e-9)
            share = max(share, spent, min(history.n_sweeps / needed, 0.95))
            report(min(share, 1))
            if history.n_sweeps < due and spent < 1:
                continue
            due = history.n_sweeps * CHECK_GROWTH
            draws = history.draws()
            group = summary.group_table(draws, condition.design, history.is_full)
            if group["converged"].all() or spent >= 1:
                sessions = summary.session_table(draws, history.is_full)
                if sessions["converged"].all() or spent >= 1:
                    report(1)
                    return draws, group, sessions
                due *= CHECK_GROWTH
            needed = max(due, history.n_sweeps * 2 * summary.GROUP_ESS / group["ess_bulk"].min())
