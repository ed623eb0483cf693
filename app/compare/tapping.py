"""The analyses of heartbeat tapping, after Smith et al. (2020)."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations, product

import pandas as pd

from pulseprior.app.compare.effects import Outcomes, condition_effects, group_effects
from pulseprior.app.compare.people import EVERYONE, require_values
from pulseprior.app.compare.sample import HEART_CONDITIONS, Sample, held, regrouped, side_by_side
from pulseprior.app.compare.summaries import correlation_parts, selection_parts, summary_table
from pulseprior.app.participants import ID
from pulseprior.modelling.stats.design import Term
from pulseprior.reports.study.document import Notice, Part, Picture, Section
from pulseprior.reports.study.group_figures import RAINCLOUD_KEY, rainclouds
from pulseprior.reports.study.labels import counted, label, listed

PARAMETERS = ["ip", "phb", "ip_raw"]
_RATINGS = ["rating_difficulty", "rating_accuracy", "rating_intensity"]
OUTCOMES = Outcomes(
    "tapping", PARAMETERS, ["counting_accuracy", "pairwise_consistency", *_RATINGS, "n_beats"], "ip"
)
_BEHAVIOUR = [
    "n_taps",
    "n_beats",
    "heart_rate_bpm",
    *_RATINGS,
    "counting_accuracy",
    "breath_hold_s",
]
_ESTIMATES = [*PARAMETERS, "ip_chance", "pairwise_consistency", "model_accuracy"]
_CORRELATES = [*_RATINGS, "counting_accuracy", "n_beats", "rmssd_ms", "pulse_transit_s"]
_MODELS = {"free_energy": "Perception", "free_energy_learning": "Perception with learning"}


@dataclass(frozen=True, eq=False)
class HeartModel:
    """The heartbeat blocks, and the terms that their models have besides the analysis file's."""

    rows: pd.DataFrame
    terms: list[Term]
    remarks: list[Part]


def tapping_sections(sample: Sample) -> list[Section]:
    if sample.included.blocks.empty:
        return []
    rows = _tapping_rows(sample)
    return [
        Section("Heartbeat tapping", _descriptions(sample, rows)),
        Section("Heartbeat tapping: conditions and groups", _tests(sample, rows)),
    ]


def _tapping_rows(sample: Sample) -> pd.DataFrame:
    rows = sample.by_person(sample.included.blocks)
    is_tone = rows["condition"] == "tone"
    tone_precision = rows[is_tone].set_index(ID)["ip"].rename("tone_precision")
    # In the tone block, n_beats counts tones.
    return rows.assign(n_beats=rows["n_beats"].mask(is_tone)).join(tone_precision, on=ID)


def _descriptions(sample: Sample, rows: pd.DataFrame) -> list[Part]:
    blocks = sample.included.blocks
    parts: list[Part] = []
    if n_silent := (blocks["status"] == "no_taps").sum():
        parts.append(
            f"The analyses keep {counted(n_silent, 'block')} with no taps, which is an allowed "
            "answer. IP in such a block is its prior, 0, and AvR is 0.5."
        )
    caption = "Behaviour, ratings (0–100) and physiology: mean (SD)."
    keys = ["condition", "variable"]
    parts.append(summary_table("tapping_behaviour", caption, rows, held(rows, _BEHAVIOUR), keys))
    caption = (
        "Estimates of the perception model, with IP's chance level and the pairwise phase "
        "consistency, which depends on neither a window edge nor the number of taps: mean (SD)."
    )
    parts.append(summary_table("tapping_estimates", caption, rows, _ESTIMATES, keys[::-1]))
    parts += selection_parts("tapping", blocks, _MODELS)

    caption = f"Estimates by condition, across all participants. {RAINCLOUD_KEY}"
    svg = rainclouds(rows.assign(group=EVERYONE), PARAMETERS)
    parts.append(Picture("tapping_by_condition", caption, svg))
    heart = rows[rows["condition"].isin(HEART_CONDITIONS)]
    if heart["group"].nunique() > 1:
        views = [(name, heart, name) for name in PARAMETERS]
        if len(sample.groupings) > 1:
            views.insert(0, ("ip", regrouped(heart, sample.groupings[0].labels), "ip_pooled"))
        for name, shown, stem in views:
            caption = f"{label(name)} by condition and group. {RAINCLOUD_KEY}"
            parts.append(Picture(f"tapping_{stem}_by_group", caption, rainclouds(shown, [name])))

    wide = side_by_side(rows, PARAMETERS)
    pairs = [(second, first) for first, second in combinations(wide, 2)]
    caption = "Correlations of the parameters, within and across conditions"
    parts += correlation_parts("tapping_parameter_correlations", caption, {"": wide}, pairs)
    numeric = list(rows[list(sample.analysis.covariates)].select_dtypes("number"))
    return parts + correlation_parts(
        "tapping_measure_correlations",
        "Correlations of the parameters with ratings and physiology",
        dict(list(rows.groupby("condition"))),
        product(PARAMETERS, held(rows, [*_CORRELATES, *numeric])),
    )


def _tests(sample: Sample, rows: pd.DataFrame) -> list[Part]:
    is_heart = rows["condition"].isin(HEART_CONDITIONS)
    parts: list[Part] = []
    if rows["condition"].nunique() > 1:
        # Only the parameters mean the same for tones as for heartbeats.
        alike = rows.assign(**{name: rows[name].where(is_heart) for name in OUTCOMES.others})
        parts += condition_effects(alike, OUTCOMES)
    if not sample.groupings or not is_heart.any():
        return parts
    model = heart_model(sample)
    return [*parts, *model.remarks, *group_effects(sample, model.rows, OUTCOMES, model.terms)]


def heart_model(sample: Sample) -> HeartModel:
    rows = _tapping_rows(sample)
    heart = rows[rows["condition"].isin(HEART_CONDITIONS)]
    wanted = sample.analysis.tapping.covariates
    covariates = [name for name in wanted if heart[name].nunique() > 1]
    remarks: list[Part] = []
    if unusable := [label(name, short=True).lower() for name in wanted if name not in covariates]:
        text = f"The tapping models go without {listed(unusable)}: not measured, or constant."
        remarks.append(Notice(text))
    people = heart.drop_duplicates(ID).set_index(ID)
    if "tone_precision" in covariates:
        remarks += require_values(people, ["tone_precision"], sample.analysis)
    transit_s = people["pulse_transit_s"]
    if "pulse_transit_s" in covariates and transit_s.isna().any():
        means = transit_s.groupby(people["group"]).transform("mean").fillna(transit_s.mean())
        heart = heart.assign(pulse_transit_s=heart[ID].map(transit_s.fillna(means)))
        lacking = people.index[transit_s.isna()]
        remarks.append(
            f"The group's mean stands in for the transit time of {listed(lacking, len(lacking))}."
        )
    terms: list[Term] = [(name,) for name in covariates]
    if "n_beats" in covariates:
        terms += [(f, "n_beats") for f in ("group", "condition") if heart[f].nunique() > 1]
    return HeartModel(heart, terms, remarks)
