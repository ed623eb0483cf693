"""Correcting an ID and withdrawing a participant, so that a crash leaves neither half done.

A change is written down, and then the raw folder is moved aside in one step. Before that step
nothing has happened. After it, whichever command comes next carries the change through.
"""

from __future__ import annotations

import datetime
import shutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from pulseprior.app.custody.audit import Change, record
from pulseprior.app.custody.outputs import group_outputs, is_beh_output
from pulseprior.app.participants import typed_participants, write_participants
from pulseprior.errors import UserError
from pulseprior.files import ID_COLUMNS, read_tsv, write_text, write_tsv
from pulseprior.rawsession import require_unchanged
from pulseprior.study import Session, Study, label


def rename(
    study: Study,
    old: str,
    new: str,
    visit: str | None = None,
    new_visit: str | None = None,
    reason: str | None = None,
) -> Change:
    if new_visit and not visit:
        raise UserError("--as-session needs --session, which says which session moves.")
    change = Change(
        date=_now(),
        action="rename",
        participant=label(old),
        session=visit and label(visit, "ses"),
        new_participant=label(new),
        new_session=visit and label(new_visit or visit, "ses"),
        reason=reason,
    )
    with study.lock():
        finish_interrupted(study)
        sessions = affected_sessions(study, change)
        _require_free(study, change, sessions)
        for session in sessions:  # the BIDS files of a damaged session may be its last copy
            require_unchanged(session)
        carry_out(study, change)
    return change


def withdraw(
    study: Study,
    participant: str,
    visit: str | None,
    reason: str | None,
    confirm: Callable[[Change, Sequence[Session]], None],
) -> Change:
    """`confirm` raises to call it off. The study is not locked while it waits for an answer."""
    change = Change(
        date=_now(),
        action="withdraw",
        participant=label(participant),
        session=visit and label(visit, "ses"),
        reason=reason,
    )
    finish_interrupted(study)
    sessions = affected_sessions(study, change)
    confirm(change, sessions)
    with study.lock():
        if affected_sessions(study, change) != sessions:
            raise UserError("Their sessions changed in the meantime. Run the command again.")
        carry_out(study, change)
    return change


def affected_sessions(study: Study, change: Change) -> list[Session]:
    # Windows would find p01 in the folder of P01.
    known = change.participant in study.participants()
    own = study.sessions(change.participant) if known else []
    sessions = [session for session in own if change.session in (None, session.visit)]
    if not sessions:
        held = [session.session_id for session in own] or study.participants()
        raise UserError(
            f"{study.root} has no {' '.join(change.source.parts)}. Check what you typed against: "
            f"{', '.join(held[:60])}{', ...' * (len(held) > 60)}."
        )
    return sessions


def carry_out(study: Study, change: Change) -> None:
    """The caller holds the study's lock."""
    typed_participants(study)  # an unreadable table must stop the change before it begins
    sessions = [s for s in study.sessions(change.participant) if change.session in (None, s.visit)]
    arrivals = [
        Session(study, change.new_participant, change.new_session or session.visit)
        for session in sessions
        if change.new_participant
    ]
    with ExitStack() as locks:
        for session in {s.stem.lower(): s for s in sessions + arrivals}.values():
            locks.enter_context(session.lock())
        write_text(_aside(study) / "change.json", change.line())
        (study.sourcedata / change.source).rename(_aside(study) / "raw")
        finish_interrupted(study)
    for session in sessions:
        with suppress(OSError):  # its name holds the ID
            (study.locks / f"{session.stem.lower()}.lock").unlink()


def finish_interrupted(study: Study) -> None:
    """Carry through a change that has begun. Every step can be done twice."""
    aside = _aside(study)
    if not aside.exists():
        return
    with study.lock():
        if (aside / "raw").exists():
            change = Change.model_validate_json((aside / "change.json").read_bytes())
            _remove_derived(study, change)
            _move(study.corrections / change.source, aside / "corrections")
            _update_table(study, change)
            _update_truth(study, change)
            record(study, change)
            if change.target:
                _move(aside / "corrections", study.corrections / change.target)
                _move(aside / "raw", study.sourcedata / change.target)
        for path in (aside / "corrections", aside / "raw", aside):
            _remove(path)


def staging_folder(study: Study) -> Path:
    """Where an import builds its sessions. One that was killed leaves data there."""
    return study.root / ".incoming"


def _aside(study: Study) -> Path:
    return study.sourcedata / ".changing"


def _now() -> str:
    return datetime.datetime.now().astimezone().isoformat(timespec="milliseconds")


def _require_free(study: Study, change: Change, sessions: Sequence[Session]) -> None:
    old, new = change.participant, str(change.new_participant)
    if str(change.source) == str(change.target):
        raise UserError("The new ID is the same as the old. Type the corrected one.")
    if change.session is None and old.lower() == new.lower():
        return
    study.session(new, 1)  # refuses an ID that differs from another only in letter case
    taken = [session.visit for session in study.sessions(new)]
    if (study.sourcedata / str(change.target)).exists():
        raise UserError(
            f"sub-{new} already has session {', '.join(taken)}, and data is never merged unasked. "
            f"To move a session to that person, add --session {sessions[0].visit} "
            f"--as-session {study.next_visit(new)}."
        )


def _remove_derived(study: Study, change: Change) -> None:
    """A rename spares what the lab put among the BIDS files. A withdrawal does not."""
    bids = study.root / change.source
    ours = [*filter(is_beh_output, bids.rglob("*"))] if change.target else [bids]
    for path in (*ours, study.derived / change.source, *group_outputs(study)):
        _remove(path)
    for path in (staging_folder(study), *study.derived.glob(".*")):  # left by killed commands
        _remove(path)
    for folder in sorted(bids.glob("**/"), reverse=True):
        _remove_if_empty(folder)
    for folder in (study.root, study.derived, study.sourcedata):
        _remove_if_empty(folder / change.source.parts[0])


def _update_table(study: Study, change: Change) -> None:
    typed = typed_participants(study)
    old, new = f"sub-{change.participant}", f"sub-{change.new_participant}"

    def described(name: str) -> bool:
        return name in typed.index and bool((typed.loc[name] != "").any())

    if old not in typed.index:
        return
    whole = change.session is None
    if whole and change.target and not described(new):
        typed = typed.drop(index=new, errors="ignore").rename(index={old: new})
    elif (whole and not change.target) or not described(old):
        typed = typed.drop(index=old)
    write_participants(study, typed)


def _update_truth(study: Study, change: Change) -> None:
    """A simulated study's true parameters are the one derived table that cannot be rebuilt."""
    if not (path := study.table("truth")).exists():
        return
    truth = read_tsv(path)
    columns = ID_COLUMNS[: len(change.source.parts)]
    theirs = (truth[columns] == [*change.source.parts]).all(axis=1)
    if change.target:
        truth.loc[theirs, columns] = [*change.target.parts]
    write_tsv(path, truth if change.target else truth[~theirs])


def _move(source: Path, target: Path) -> None:
    if source.exists() and not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        source.rename(target)
        if source.name.startswith("ses-"):
            _remove_if_empty(source.parent)
    elif source.exists():
        raise UserError(
            f"{source} cannot be moved to {target}, which exists. "
            "Move that folder out of the study, and run the command again."
        )


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
