"""What a stroke of the mouse means with each of the review window's tools."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pulseprior.acquisition.beats import Heartbeats
from pulseprior.acquisition.beats.corrections import BeatEdit, Edit, StretchEdit
from pulseprior.acquisition.beats.rhythm import REFRACTORY_S
from pulseprior.acquisition.beats.snapping import nearest_peak_s
from pulseprior.app.review.editing import SessionReview
from pulseprior.errors import UserError

PICK_S = 0.12
SHORTEST_STRETCH_S = 0.05


@dataclass(frozen=True)
class Tool:
    action: Literal["add", "move", "delete", "bad", "good"]
    label: str
    key: str
    hint: str


_SNAPS = "It lands on the nearest peak, or with Shift exactly there."
TOOLS = (
    Tool("add", "Add beat", "A", f"Click on a beat that was missed. {_SNAPS}"),
    Tool("move", "Move beat", "M", f"Drag a beat to where it belongs. {_SNAPS}"),
    Tool("delete", "Delete beat", "D", "Click on a beat that is not one."),
    Tool("bad", "Mark bad", "B", "Drag across a stretch that must not be analysed."),
    Tool("good", "Mark good", "G", "Drag across a bad stretch whose beats you have put right."),
)


def edit_for(
    tool: Tool, review: SessionReview, take: int, down_s: float, up_s: float, exact: bool
) -> Edit:
    """UserError where the stroke makes no sense."""
    ecg, beats = review.ecgs[take], review.heartbeats[take]
    if tool.action == "bad" or tool.action == "good":
        start_s, end_s = sorted((down_s, up_s))
        if end_s - start_s < SHORTEST_STRETCH_S:
            raise UserError(tool.hint)
        return StretchEdit(kind=tool.action, take=take, start_s=start_s, end_s=end_s)
    picked_s = None if tool.action == "add" else _picked_s(beats, down_s, tool)
    if tool.action == "delete":
        return BeatEdit(take=take, delete_s=picked_s)
    placed_s = up_s if exact else nearest_peak_s(ecg, beats, up_s)
    index = round(float(ecg.index_at(placed_s)))
    if not (0 <= index < len(ecg.samples) and np.isfinite(ecg.samples[index])):
        raise UserError("No ECG was recorded there, so a beat cannot be timed.")
    others_s = beats.times_s[beats.times_s != picked_s]
    if (np.abs(others_s - placed_s) < REFRACTORY_S[0]).any():
        raise UserError("A heart cannot beat twice that quickly. Move the beat that is there.")
    return BeatEdit(take=take, delete_s=picked_s, add_s=placed_s)


def _picked_s(beats: Heartbeats, time_s: float, tool: Tool) -> float:
    near_s = beats.between(time_s - PICK_S, time_s + PICK_S).times_s
    if not len(near_s):
        raise UserError(f"There is no beat there. {tool.hint}")
    return float(near_s[np.abs(near_s - time_s).argmin()])
