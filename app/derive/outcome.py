"""What was derived from a session, remembered so that an unchanged one costs nothing."""

from __future__ import annotations

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pulseprior
from pulseprior.files import write_text
from pulseprior.study import Session


@dataclass(frozen=True)
class Outcome:
    inputs: list[Any]
    files: list[str]
    """What was written, relative to the study."""
    rows: dict[str, list[dict[str, Any]]]
    """The session's part of each study table, without the ID columns."""


def inputs_of(session: Session) -> list[Any]:
    """Changes whenever the session has to be derived again."""
    paths = [*sorted(session.raw.iterdir()), *filter(Path.exists, [session.corrections])]
    stamps = [[path.name, (stat := path.stat()).st_size, stat.st_mtime_ns] for path in paths]
    return [_code_digest(), session.stem, *stamps]


def read_outcome(session: Session) -> Outcome | None:
    with suppress(OSError, ValueError, TypeError):
        return Outcome(**json.loads(_path(session).read_bytes()))
    return None


def current_outcome(session: Session) -> Outcome | None:
    outcome, root = read_outcome(session), session.study.root
    with suppress(OSError):  # deriving it again will say which file cannot be read
        if outcome and outcome.inputs == inputs_of(session):
            return outcome if all((root / name).exists() for name in outcome.files) else None
    return None


def store_outcome(session: Session, outcome: Outcome) -> None:
    """Also removes the files of the last outcome that are not in this one."""
    if earlier := read_outcome(session):
        for name in set(earlier.files) - set(outcome.files):
            path = session.study.root / name
            if path.parent in (session.bids, session.derived):
                path.unlink(missing_ok=True)
    write_text(_path(session), json.dumps(asdict(outcome)))


@cache
def _code_digest() -> str:
    """An update from git need not change the version, and one study must not mix two methods."""
    root, digest = Path(pulseprior.__file__).parent, hashlib.sha256()
    folders = ("acquisition", "modelling", "reports", "app/derive")
    for path in sorted(
        [*root.glob("*"), *(p for name in folders for p in (root / name).rglob("*"))]
    ):
        if path.suffix in (".py", ".html"):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def _path(session: Session) -> Path:
    return session.derived / ".outcome.json"
