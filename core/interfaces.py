"""What layers hand to each other without knowing each other."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

Now = Callable[[], float]
"""Seconds on the session's one clock."""

Progress = Callable[[int, int], None]
"""Told how much of a long job is done, and of how much."""


@dataclass(frozen=True)
class Finding:
    """One line of a go or no-go."""

    subject: str
    ok: bool
    message: str
    fix: str = ""
