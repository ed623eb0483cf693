"""Assembling the study report, and writing it with its tables and figures."""

from __future__ import annotations

import shutil
from pathlib import Path

from pulseprior.app.compare.behaviour import behaviour_section
from pulseprior.app.compare.cohort_effects import cohort_section
from pulseprior.app.compare.inclusion import CELL, rows_of
from pulseprior.app.compare.methods import methods_section
from pulseprior.app.compare.overview import inclusion_section, participants_section
from pulseprior.app.compare.prediction import prediction_section
from pulseprior.app.compare.sample import build_sample
from pulseprior.app.compare.symptoms import symptoms_section
from pulseprior.app.compare.tapping import tapping_sections
from pulseprior.app.results import Results
from pulseprior.files import write_text, write_tsv
from pulseprior.protocols.analysis import Analysis
from pulseprior.reports.study.document import Document, Picture, Table
from pulseprior.study import Study


def output_folder(study: Study) -> Path:
    return study.derived / "compare"


def build_report(
    results: Results, analysis: Analysis, cohort_minutes: float | None = None
) -> Document:
    sample = build_sample(results, analysis)
    sections = [inclusion_section(sample), participants_section(sample), *tapping_sections(sample)]
    last = [symptoms_section(sample)]
    if len(sample.included.games):
        trials = rows_of(results.trials(), sample.included.games, CELL)
        sections += [prediction_section(sample), behaviour_section(sample, trials)]
        store = output_folder(results.study) / "cohort"
        fitted = rows_of(trials, sample.included.fits, CELL)
        last.append(cohort_section(sample, fitted, store, cohort_minutes))
    sections += last
    sections.append(methods_section(results, sample, sections))
    return Document(
        f"Study report: {results.study.root.resolve().name}", sections, results.simulated
    )


def write_report(study: Study, document: Document) -> None:
    folder = output_folder(study)
    with study.lock():
        # A table from an earlier analysis must not pass for part of this one.
        for old in (folder / "tables", folder / "figures"):
            if old.exists():
                shutil.rmtree(old)
        for part in document.parts:
            if isinstance(part, Table):
                table = part.data.assign(purpose="simulated") if document.simulated else part.data
                write_tsv(folder / "tables" / f"{part.name}.tsv", table)
            elif isinstance(part, Picture):
                write_text(folder / "figures" / f"{part.name}.svg", part.svg)
        methods = [part for part in document.sections[-1].parts if isinstance(part, str)]
        write_text(folder / "methods.txt", "\n\n".join(methods) + "\n")
        write_text(study.report, document.html())
