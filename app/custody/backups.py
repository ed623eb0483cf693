"""A checked copy of all that cannot be rebuilt. The copy is itself a study."""

from __future__ import annotations

import hashlib
import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import ValidationError

from pulseprior.app.custody.audit import read_audit, record
from pulseprior.app.custody.changes import carry_out, finish_interrupted
from pulseprior.app.custody.outputs import group_outputs, is_beh_output
from pulseprior.checksums import CHECKSUMS, changed_files, sha256, unseal
from pulseprior.errors import UserError
from pulseprior.files import replacing, write_json
from pulseprior.rawsession import require_unchanged
from pulseprior.records import Record
from pulseprior.study import Session, Study

_CHUNK_BYTES = 1 << 20


class Register(Record):
    """Which study this is, and where it has been backed up to."""

    study: str
    folders: tuple[str, ...] = ()


def backup(study: Study, destination: Path, sessions: Sequence[Session] | None = None) -> list[str]:
    """Copy `sessions`, or all, and the study's own files. Returns what to tell the user.

    A session that cannot be copied does not stop the others, and raises UserError at the end.
    """
    copy = Study(destination.absolute())
    problems = []
    with study.lock():
        finish_interrupted(study)
        _claim(study, copy)
        with copy.lock():
            notes = _catch_up(study, copy)
            chosen = study.sessions() if sessions is None else sessions
            for session in chosen:
                try:
                    _copy_session(session, Session(copy, session.participant, session.visit))
                except UserError as error:
                    problems.append(str(error))
            for path in own_files(study):
                _copy_file(path, copy.root / path.relative_to(study.root))
    if problems:
        raise UserError(
            "\n  ".join(
                [f"{len(problems)} of {len(chosen)} sessions were not backed up:", *problems]
            )
        )
    held = {str(session) for session in study.sessions()}
    if strays := [str(session) for session in copy.sessions() if str(session) not in held]:
        notes.append(f"Kept in the backup, though missing from the study: {', '.join(strays)}.")
    return [f"Backed up {len(chosen)} session(s) to {copy.root}. All checksums agree.", *notes]


def read_register(study: Study) -> Register | None:
    path = _register(study)
    try:
        return Register.model_validate_json(path.read_bytes()) if path.exists() else None
    except ValidationError:
        raise UserError(f"{path} is damaged. Restore the file from a backup.") from None


def own_files(study: Study) -> Iterator[Path]:
    """People's work: participants.tsv, beat corrections, code and whatever else they keep here."""
    ours = {study.audit_log, _register(study), *group_outputs(study)}
    ours |= {path for session in study.sessions() for path in (session.raw, session.derived)}
    ours.add(study.derived / "dataset_description.json")
    for folder, subfolders, names in os.walk(study.root):
        subfolders[:] = [n for n in subfolders if n[0] != "." and Path(folder, n) not in ours]
        paths = [Path(folder, name) for name in names if not name.startswith((".", "~$"))]
        yield from (p for p in paths if p not in ours and not is_beh_output(p) and p.is_file())


def _register(study: Study) -> Path:
    return study.sourcedata / "backups.json"


def require_outside(study: Study, destination: Path) -> None:
    here, there = study.root.resolve(), destination.resolve()
    if there.is_relative_to(here) or here.is_relative_to(there):
        raise UserError(f"{destination} is in the study, or holds it. Choose a folder of its own.")
    if not destination.parent.is_dir():
        raise UserError(
            f"There is no folder {destination.parent}. Connect the drive, or create it."
        )


def is_empty(folder: Path) -> bool:
    """But for what an operating system leaves in any folder."""
    litter = (".", "lost+found", "System Volume Information", "$RECYCLE.BIN", "desktop.ini")
    return not folder.exists() or all(path.name.startswith(litter) for path in folder.iterdir())


def _claim(study: Study, copy: Study) -> None:
    require_outside(study, copy.root)
    ours = read_register(study) or Register(study=uuid.uuid4().hex)
    theirs = read_register(copy)
    unused = is_empty(copy.root) or (copy.sourcedata.exists() and is_empty(copy.sourcedata))
    if theirs.study != ours.study if theirs else not unused:
        raise UserError(
            f"{copy.root} holds files that are not a backup of this study. "
            f"Choose a new or empty folder, such as {copy.root / study.root.name}."
        )
    folders = [*dict.fromkeys([*ours.folders, str(copy.root)])]
    write_json(_register(study), {"study": ours.study, "folders": folders})
    write_json(_register(copy), {"study": ours.study})


def _catch_up(study: Study, copy: Study) -> list[str]:
    """Repeat corrections and withdrawals, or a restore would bring the old state back."""
    finish_interrupted(copy)
    done = read_audit(copy)
    notes = []
    for change in read_audit(study):
        if change in done:
            continue
        source, target = change.source, change.target
        recased = str(source).lower() == str(target).lower()
        blocked = target and not recased and (copy.sourcedata / target).exists()
        if (copy.sourcedata / source).exists() and not blocked:
            carry_out(copy, change)
            what = f"is now {' '.join(target.parts)}" if target else "was withdrawn"
            notes.append(f"In the backup too, {' '.join(source.parts)} {what}.")
        record(copy, change)
    return notes


def _copy_session(session: Session, copy: Session) -> None:
    with session.lock():
        require_unchanged(session)
        # The manifest goes last: it is what makes the folder a session.
        names = [p.name for p in session.raw.glob("[!.]*") if p.is_file() and p.name != CHECKSUMS]
        names.sort(key=lambda name: name == session.manifest.name)
        stale = [name for name in names if not _same(session.raw / name, copy.raw / name)]
        damaged = changed_files(copy.raw) if stale else []
        for name in stale:
            if name not in damaged and not _extends(session.raw / name, copy.raw / name):
                raise UserError(
                    f"{copy.raw / name} holds data that the study's file lacks, so it was left "
                    "alone. Find out which is right, and move the other session's folder away."
                )
        for name in stale:
            unseal(copy.raw / name)
            _copy_file(session.raw / name, copy.raw / name)
        if (session.raw / CHECKSUMS).exists():
            _copy_file(session.raw / CHECKSUMS, copy.raw / CHECKSUMS)


def _same(source: Path, target: Path) -> bool:
    return (
        target.is_file()
        and target.stat().st_size == source.stat().st_size
        and sha256(target) == sha256(source)
    )


def _extends(source: Path, target: Path) -> bool:
    """Raw files only grow, so an earlier copy is the start of today's file."""
    if not target.exists():
        return True
    start = hashlib.sha256()
    with source.open("rb") as file:
        size = target.stat().st_size
        for at in range(0, size, _CHUNK_BYTES):
            start.update(file.read(min(_CHUNK_BYTES, size - at)))
    return start.hexdigest() == sha256(target)


def _copy_file(source: Path, target: Path) -> None:
    if _same(source, target):
        return
    with replacing(target) as scratch:
        shutil.copyfile(source, scratch)
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        if not _same(source, scratch):
            raise UserError(f"The copy of {source} came out wrong. Check the drive of {target}.")
