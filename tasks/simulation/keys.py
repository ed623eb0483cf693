"""A keyboard inside the process, for where real key events must not or cannot be made."""

from __future__ import annotations

import heapq

from pulseprior.interfaces import Now
from pulseprior.tasks.ports import KeyEvent


class ScheduledKeys:
    """Both ends of a keyboard: what is pressed through `press` comes out of `poll` in its time."""

    def __init__(self, now: Now) -> None:
        self._now = now
        self._due: list[tuple[float, bool, str]] = []

    def press(self, key: str, at_s: float, hold_s: float) -> None:
        heapq.heappush(self._due, (at_s, True, key))
        heapq.heappush(self._due, (at_s + hold_s, False, key))

    def poll(self) -> list[KeyEvent]:
        now_s, events = self._now(), []
        while self._due and self._due[0][0] <= now_s:
            t, down, key = heapq.heappop(self._due)
            events.append(KeyEvent(key, down, t))
        return events
