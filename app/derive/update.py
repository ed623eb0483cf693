"""Bringing a study's derived files up to date."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import count

import pandas as pd

from pulseprior.app.custody import finish_interrupted
from pulseprior.app.derive.bids import describe_dataset
from pulseprior.app.derive.outcome import Outcome, current_outcome
from pulseprior.app.derive.tapping import COLUMNS as TAPPING_COLUMNS
from pulseprior.app.participants import sync_participants
from pulseprior.errors import UserError
from pulseprior.files import ID_COLUMNS, write_tsv
from pulseprior.interfaces import Progress
from pulseprior.study import Session, Study

BATCH_SESSIONS = 200
_LEADING_COLUMNS = {
    "sessions": [
        *("status", "purpose", "protocol", "excluded"),
        *("pulse_transit_s", "rest_heart_rate_bpm", "bonus", "currency"),
    ],
    "tapping": TAPPING_COLUMNS,
    "prediction": [
        *("condition", "status", "n_trials"),
        *("omega", "log_theta", "omega_alpha", "eta", "log_joint", "log_evidence"),
    ],
    "questionnaires": ["questionnaire", "scale", "score"],
}


def update_study(study: Study, progress: Progress | None = None) -> list[Session]:
    """Derive whatever is new or changed, and return those sessions.

    A session that is being recorded is left for later. If one cannot be derived, the others are,
    and then the error is raised.
    """
    with study.lock():
        finish_interrupted(study)
        outcomes: dict[Session, Outcome | UserError | None] = {
            session: current_outcome(session) for session in study.sessions()
        }
        stale = [s for s, outcome in outcomes.items() if outcome is None and not s.in_use()]
        outcomes |= _derive(stale, progress)
        _write_tables(study, outcomes)
        describe_dataset(study)
        sync_participants(study)
        strays = study.stray_folders()
    errors = [str(outcome) for outcome in outcomes.values() if isinstance(outcome, UserError)]
    errors += [
        f"{folder} was not fitted: it has no session.json, or a name that BIDS does not allow. "
        "Restore it from a backup, or if it is a copy, move it out of the study."
        for folder in strays
    ]
    if errors:
        raise UserError("\n".join(errors))
    return stale


def update_session(session: Session) -> None:
    """One session's own files, without waiting for the rest of its study."""
    with session.study.lock():
        if isinstance(outcome := _derive([session], None)[session], UserError):
            raise outcome


def _derive(
    sessions: Sequence[Session], progress: Progress | None
) -> dict[Session, Outcome | UserError]:
    if not sessions:
        return {}
    from pulseprior.app.derive.rebuild import rebuild  # an unchanged study need not load JAX

    steps = count(1)

    def advance() -> None:
        if progress:
            progress(next(steps), 2 * len(sessions))

    outcomes = {}
    for first in range(0, len(sessions), BATCH_SESSIONS):
        for session, outcome in rebuild(sessions[first : first + BATCH_SESSIONS], advance):
            outcomes[session] = outcome
            advance()
    return outcomes


def _write_tables(study: Study, outcomes: Mapping[Session, Outcome | UserError | None]) -> None:
    for name, leading in _LEADING_COLUMNS.items():
        rows = []
        for session, outcome in outcomes.items():
            ids = {"participant_id": session.participant_id, "session_id": session.session_id}
            if isinstance(outcome, Outcome):
                purpose = {"purpose": outcome.rows["sessions"][0]["purpose"]}
                rows += [ids | row | purpose for row in outcome.rows[name]]
            elif name == "sessions":
                rows.append(ids | {"status": "failed" if outcome else "recording"})
        table = pd.DataFrame(rows)
        columns = dict.fromkeys([*ID_COLUMNS, *leading, *table, "purpose"])
        write_tsv(study.table(name), table.reindex(columns=list(columns)))
