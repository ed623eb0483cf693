"""The estimates of predictive inference: their description, and effects of group on them."""

from __future__ import annotations

from itertools import product

from pulseprior.app.compare.effects import Outcomes, condition_effects, group_effects
from pulseprior.app.compare.inclusion import CELL
from pulseprior.app.compare.sample import Sample, held
from pulseprior.app.compare.summaries import correlation_parts, selection_parts, summary_table
from pulseprior.modelling.prediction.learners import LEARNERS
from pulseprior.modelling.prediction.learners.hgf import HGF
from pulseprior.reports.reliability import PARAMETERS, SLOPES, TRAJECTORY_MEANS
from pulseprior.reports.study.document import Part, Picture, Section
from pulseprior.reports.study.group_figures import RAINCLOUD_KEY, rainclouds

BELIEF_PARAMETERS = [parameter.name for parameter in HGF.free]
OUTCOMES = Outcomes("prediction", PARAMETERS, [*TRAJECTORY_MEANS, *SLOPES])
_MODELS = {f"log_evidence_{name}": learner.title for name, learner in LEARNERS.items()}


def prediction_section(sample: Sample) -> Section:
    fits = sample.included.fits
    if fits.empty:
        return Section("Predictive inference", [])
    behaviour = sample.included.games[[*CELL, *SLOPES]]
    rows = sample.by_person(behaviour.merge(fits.drop(columns=list(SLOPES)), "left", CELL))
    caption = "Estimates from each session alone, averaged over visits: mean (SD)."
    measures, keys = OUTCOMES.held_in(rows), ["variable", "condition"]
    about_figure = f"The filter's parameters. {RAINCLOUD_KEY}"
    parts: list[Part] = [
        summary_table("prediction_estimates", caption, rows, measures, keys),
        Picture("prediction_parameters", about_figure, rainclouds(rows, PARAMETERS)),
        *selection_parts("prediction", fits, _MODELS),
    ]
    parts += correlation_parts(
        "prediction_correlations",
        "Correlations of the parameters with mean beliefs and behavioural slopes",
        dict(list(rows.groupby("condition"))),
        product(PARAMETERS, held(rows, OUTCOMES.others)),
    )
    if rows["condition"].nunique() > 1:
        parts += condition_effects(rows, OUTCOMES)
    return Section("Predictive inference", parts + group_effects(sample, rows, OUTCOMES))
