"""A session's report, in words that a research assistant follows."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pulseprior.events import (
    Alarm,
    Comprehension,
    Diagnostics,
    Event,
    Exclusion,
    Note,
    TakeEnd,
    TakeStart,
)
from pulseprior.manifest import Manifest
from pulseprior.modelling.prediction.learners import LEARNERS
from pulseprior.records import Delay
from pulseprior.reports.chart import Chart
from pulseprior.reports.page import render

Row = Mapping[str, Any]
_FILTERS = {"ecg": "ECG filter", "ppg": "PPG filter", "respiration": "Respiration filter"}


@dataclass(frozen=True)
class BlockPanel:
    row: Row
    trace: Chart
    dial: Chart | None


@dataclass(frozen=True)
class GamePanel:
    row: Row
    charts: Sequence[Chart]
    check: Chart | None


def render_session(
    title: str,
    manifest: Manifest,
    events: Sequence[Event],
    rows: Mapping[str, Sequence[Row]],
    blocks: Sequence[BlockPanel],
    games: Sequence[GamePanel],
    clocks: Sequence[Row],
    n_corrections: int,
) -> str:
    return render(
        "session.html",
        title=title,
        simulated=manifest.purpose == "simulated",
        manifest=manifest,
        summary=_known(rows["sessions"][0]),
        tapping=[_known(row) for row in rows["tapping"]],
        scores=rows["questionnaires"],
        blocks=[(_known(panel.row), panel) for panel in blocks],
        games=[(_known(game.row), game, _rivals(_known(game.row))) for game in games],
        delays=[(e.take, _delays(e)) for e in events if isinstance(e, TakeStart)],
        log=list(_log(events)),
        facts=_facts(events),
        clocks=clocks,
        n_corrections=n_corrections,
    )


def _known(row: Row) -> Row:
    """None for whatever is absent or NaN, so that a template can ask."""
    known = {k: v for k, v in row.items() if not (isinstance(v, float) and math.isnan(v))}
    return defaultdict(type(None), known)


def _facts(events: Sequence[Event]) -> list[dict[str, Any]]:
    """What each take said about its equipment, with its frames added up."""
    takes: list[dict[str, Any]] = []
    for event in events:
        if isinstance(event, TakeStart):
            takes.append({})
        elif isinstance(event, Diagnostics) and "during" in event.facts:
            for name in ("frames", "dropped_frames"):
                takes[-1][name] = takes[-1].get(name, 0) + event.facts[name]
        elif isinstance(event, Diagnostics):
            takes[-1] |= event.facts
    return takes


def _rivals(row: Row) -> list[tuple[str, float | None]]:
    """Each model's log evidence below the best one's."""
    evidence = {learner.title: row[f"log_evidence_{name}"] for name, learner in LEARNERS.items()}
    best = max((value for value in evidence.values() if value is not None), default=None)
    if best is None:
        return []
    return [(title, None if value is None else value - best) for title, value in evidence.items()]


def _delays(take: TakeStart) -> dict[str, Delay]:
    delays = take.delays
    filters = {"ecg": Delay(), **delays.filters}
    return {
        "Signal path": delays.signal,
        **{name: filters[role] for role, name in _FILTERS.items() if role in filters},
        "Sound": delays.sound,
        "Key": delays.key,
    }


def _log(events: Sequence[Event]) -> Iterator[tuple[int, str, str]]:
    """The take, the time into it and the words of all that a reader should know happened."""
    take = TakeStart(t=0, take=1)
    worded = {event.t for event in events if isinstance(event, Note) and event.text}
    for event in events:
        match event:
            case TakeStart():
                take = event
                text = "The session was continued." if take.take > 1 and take.date else ""
            case TakeEnd(finished=False):
                text = f"Stopped early: {event.reason}"
            case Note() if event.text or event.t not in worded:
                text = f"Note: {event.text or 'this moment was marked.'}"
            case Alarm():
                text = f"{'Alarm' if event.active else 'Alarm over'}. {event.cause}."
            case Exclusion():
                what = f"{event.condition}, run {event.run}" if event.condition else "all tapping"
                text = f"Excluded ({what}): {event.reason}."
            case Comprehension(passed=False):
                text = f"Comprehension check failed: {event.n_correct} of {event.n_questions}."
            case _:
                text = ""
        if text:
            minutes, seconds = divmod(max(round(event.t - take.t), 0), 60)
            yield take.take, f"{minutes}:{seconds:02d}", text
