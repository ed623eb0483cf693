"""From Psychtoolbox's time stamps to the session's clock."""

from __future__ import annotations

from dataclasses import dataclass

from psychopy import clock as psychopy_clock
from pydantic import JsonValue

from pulseprior.interfaces import Now

BRACKETS = 5
SMALLEST_STEP_S = 0.0005


@dataclass(frozen=True)
class Reading:
    """Session time minus another clock's, known to within `width_s`."""

    width_s: float
    offset_s: float
    at_s: float


def compare_clocks(now: Now, other: Now) -> Reading:
    """The tightest of a few brackets, since any one may be interrupted."""
    readings = []
    for _ in range(BRACKETS):
        before, stamp, after = now(), other(), now()
        readings.append(Reading(after - before, (before + after) / 2 - stamp, after))
    return min(readings, key=lambda reading: reading.width_s)


class PsychopyClock:
    """Follows the offset between the two clocks. Whoever reads stamps calls `sync` just before."""

    def __init__(self, now: Now) -> None:
        self.now = now
        self._latest = compare_clocks(self.now, psychopy_clock.getTime)
        self._before_step: Reading | None = None
        self._steps_s: list[float] = []

    def sync(self) -> None:
        reading = compare_clocks(self.now, psychopy_clock.getTime)
        change_s = self._latest.offset_s - reading.offset_s
        if abs(change_s) > SMALLEST_STEP_S + reading.width_s + self._latest.width_s:
            self._before_step = self._latest
            self._steps_s.append(change_s)
        self._latest = reading

    def to_session(self, stamp_s: float, since_s: float) -> float:
        """The time of a stamp that is known to have been taken between `since_s` and now."""
        after = stamp_s + self._latest.offset_s
        if self._before_step is None or self._before_step.at_s < since_s:
            return after
        # The clock stepped in that span, and only one of the two offsets puts the stamp inside it.
        middle_s = (since_s + self._latest.at_s) / 2
        return min(after, stamp_s + self._before_step.offset_s, key=lambda t: abs(t - middle_s))

    def facts(self) -> dict[str, JsonValue]:
        return {
            "psychopy_clock_offset_s": self._latest.offset_s,
            "psychopy_clock_uncertainty_s": self._latest.width_s / 2,
            "psychopy_clock_steps_s": list(self._steps_s),
        }
