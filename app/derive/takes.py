"""A session's events, cut into takes: the stretches that share one clock."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from pulseprior.events import Event, TakeEnd, TakeStart
from pulseprior.records import Delays

Kind = TypeVar("Kind")


@dataclass(frozen=True)
class Take:
    number: int
    delays: Delays
    events: list[Event]


def read_takes(events: Sequence[Event]) -> list[Take]:
    takes: list[Take] = []
    for event in events:
        if isinstance(event, TakeStart):
            takes.append(Take(event.take, event.delays, []))
        takes[-1].events.append(event)
    return takes


def is_finished(events: Sequence[Event]) -> bool:
    return any(end.finished for end in only(TakeEnd, events))


def only(kind: type[Kind], events: Iterable[Event]) -> list[Kind]:
    return [event for event in events if isinstance(event, kind)]
