"""The prediction trials in a session's events, as a table."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

from pulseprior.app.derive.takes import only
from pulseprior.events import Event, PredictionStart, Trial

_LABELS = ("kind", "condition", "step", "block", "trial", "practice")
_MEASURES = {name: float for name in Trial.model_fields if name not in _LABELS}


def read_trials(events: Sequence[Event]) -> pd.DataFrame:
    """A row per trial, practice included."""
    rows = [vars(trial) for trial in only(Trial, events)]
    table = pd.DataFrame(rows, columns=list(Trial.model_fields))
    return table.astype({**_MEASURES, "practice": bool}).drop(columns="kind")


def read_scales(events: Sequence[Event]) -> dict[str, PredictionStart]:
    return {start.condition: start for start in only(PredictionStart, events)}
