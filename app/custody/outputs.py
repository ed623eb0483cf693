"""Which files in a study the program can write again. Any other is someone's own."""

from __future__ import annotations

import re
from pathlib import Path

from pulseprior.study import Study

TABLES = ("sessions", "tapping", "prediction", "questionnaires")
_BEH_FILE = re.compile(
    r"sub-[^_]+_ses-[^_]+_task-(rest|tapping|prediction|questionnaire)(_acq-[A-Za-z0-9]+)?_run-\d+"
    r"(_(events|beh)\.(tsv|json)|_recording-(ecg|ppg|respiration)_physio\.(tsv\.gz|json))"
)


def is_beh_output(path: Path) -> bool:
    return path.parent.name == "beh" and bool(_BEH_FILE.fullmatch(path.name))


def group_outputs(study: Study) -> list[Path]:
    """The files and folders that are about all participants at once."""
    return [*map(study.table, TABLES), study.cohort, study.derived / "compare", study.report]
