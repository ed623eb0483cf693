"""Small stored records that several layers share."""

from __future__ import annotations

from typing import Literal

from pydantic import BaseModel, ConfigDict

Role = Literal["ecg", "ppg", "respiration", "trigger", "sound"]
DelaySource = Literal["measured", "declared", "unknown"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class ChannelRef(Record):
    """One channel of a recording: by its label, or by its number counted from 1."""

    channel: str | int
    stream: str | None = None


class Delay(Record):
    """How much later a time stamp is than what it stands for (for the sound: how much earlier)."""

    seconds: float = 0.0
    source: DelaySource = "unknown"
    date: str | None = None


class Delays(Record):
    """The delays of one take. Raw files hold uncorrected times; deriving applies these once."""

    signal: Delay = Delay()
    sound: Delay = Delay()
    key: Delay = Delay()
    filters: dict[Role, Delay] = {}
