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
    """Append, and return once the events are on the disk."""
    lines = "".join(event.model_dump_json() + "\n" for event in events)
    with path.open("a+b") as file:
        if file.tell():
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":  # a crash tore the last record: leave it on its own line
                lines = "\n" + lines
        file.write(lines.encode())
        file.flush()
        os.fsync(file.fileno())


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
        if torn_line and not isinstance(event, TakeStart):
            raise _damaged(path, torn_line)
        torn_line = None
        events.append(event)
    return events


def _damaged(path: Path, line: int) -> UserError:
    return UserError(f"Line {line} of {path} is damaged. Restore the file from a backup.")
