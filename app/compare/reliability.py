"""Test-retest reliability of both tasks, where people came more than once."""

from __future__ import annotations

from pulseprior.app.compare import tapping
from pulseprior.app.compare.inclusion import CELL
from pulseprior.app.compare.sample import Sample
from pulseprior.app.results import Results
from pulseprior.app.stored_cohort import stored_group
from pulseprior.reports.reliability import PREDICTION_MEASURES, model_iccs, reliability_parts
from pulseprior.reports.study.document import Part, Section


def reliability_section(results: Results, sample: Sample) -> Section:
    blocks, fits = sample.included.blocks, sample.included.fits
    parts: list[Part] = []
    if len(blocks):
        cells = blocks.groupby(CELL, sort=False)[tapping.PARAMETERS].mean().reset_index()
        parts += reliability_parts(
            "tapping_reliability", "the tapping estimates", cells, tapping.PARAMETERS
        )
    if len(fits):
        subject = "the unpooled prediction estimates"
        parts += reliability_parts("prediction_reliability", subject, fits, PREDICTION_MEASURES)
    if parts and (stored := stored_group(results)) and (iccs := model_iccs(stored[0])):
        parts.append(
            f"The next table is from the study's cohort fit ({stored[1]} structure), "
            "whose sample the analysis file does not change."
        )
        parts += iccs
    return Section("Test–retest reliability", parts)
