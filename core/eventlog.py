"""events.jsonl: one event a line, only ever appended to."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from pulseprior.errors import UserError
from pulseprior.events import Event, TakeStart

_EVENT: TypeAdapter[Event] = TypeAdapter(Event)


def append_events(path: Path, events: Iterable[Event]) -> None:
    """Append all of the events or none, and return once they are on the disk."""
    lines = "".join(event.model_dump_json() + "\n" for event in events)
    size = path.stat().st_size
    try:
        with path.open("a+b") as file:
            file.seek(max(size - 1, 0))
            torn = file.read(1) not in (b"", b"\n")  # by a crash: leave it on a line of its own
            file.write(b"\n" * torn + lines.encode())
            file.flush()
            os.fsync(file.fileno())
    except OSError:
        os.truncate(path, size)
        raise


def read_events(path: Path) -> list[Event]:
    """Read a log. A torn record is passed over where a crash can leave one: at a take's end."""
    events: list[Event] = []
    torn_line = None
    for number, line in enumerate(path.read_bytes().splitlines(), start=1):
        try:
            event = _EVENT.validate_json(line)
        except ValidationError as error:
            if error.errors()[0]["type"] != "json_invalid":
                raise _damaged(path, number) from error
            torn_line = torn_line or number
            continue
        if (torn_line or not events) and not isinstance(event, TakeStart):
            raise _damaged(path, torn_line or number)
        torn_line = None
        events.append(event)
    return events


def _damaged(path: Path, line: int) -> UserError:
    return UserError(f"Line {line} of {path} is damaged. Restore the file from a backup.")
