"""What a corrected ID or a withdrawal leaves for people to do."""

from __future__ import annotations

import re

from pulseprior.app.custody.audit import Change
from pulseprior.app.custody.backups import own_files, read_register
from pulseprior.study import Study

_SEARCHED_BYTES = 10_000_000


def leftovers(study: Study, change: Change) -> list[str]:
    notes = []
    if change.session is None and (found := _mentions(study, change.participant)):
        notes.append(
            f"These files of yours still name {change.participant}: {', '.join(found[:20])}."
        )
    what = "the old ID" if change.target else "this data"
    register = read_register(study)
    for folder in register.folders if register else ():
        notes.append(
            f"The backup in {folder} holds {what} until the next one. To bring it up to date "
            f'now: pulseprior study backup "{study.root}" "{folder}"'
        )
    notes.append(f"Exports, files that you imported and any other copies still hold {what}.")
    return notes


def _mentions(study: Study, participant: str) -> list[str]:
    """A bare ID counts only as a key, as in an analysis file: 20 may be anything."""
    naming = re.compile(
        rf"sub-{participant}(?![A-Za-z0-9])|^[ \t]*[\"']?{participant}[\"']?[ \t]*[=,;\t]".encode(),
        re.MULTILINE,
    )
    found = []
    for path in own_files(study):
        name = path.relative_to(study.root).as_posix()
        content = path.read_bytes() if path.stat().st_size <= _SEARCHED_BYTES else b""
        if naming.search(name.encode(errors="replace")) or naming.search(content):
            found.append(name)
    return found
