"""audit.log: a line for each corrected ID and each withdrawal."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

from pydantic import ValidationError, field_validator

from pulseprior.errors import UserError
from pulseprior.files import write_text
from pulseprior.records import Record
from pulseprior.study import Study, label


class Change(Record):
    """With no `session`, it is about the whole participant."""

    date: str
    action: Literal["rename", "withdraw"]
    participant: str
    session: str | None = None
    new_participant: str | None = None
    new_session: str | None = None
    reason: str | None = None

    @field_validator("participant", "session", "new_participant", "new_session")
    @classmethod
    def _is_label(cls, text: str | None) -> str | None:
        return text if text is None else label(text)

    @property
    def source(self) -> Path:
        """Relative to any folder that is laid out by participant and session."""
        return _folder(self.participant, self.session)

    @property
    def target(self) -> Path | None:
        return _folder(self.new_participant, self.new_session) if self.new_participant else None

    def line(self) -> str:
        return self.model_dump_json(exclude_none=True) + "\n"


def read_audit(study: Study) -> list[Change]:
    path = study.audit_log
    changes = []
    for number, line in enumerate(path.read_bytes().splitlines() if path.exists() else [], 1):
        try:
            changes += [Change.model_validate_json(line)] if line.strip() else []
        except ValidationError:
            raise UserError(
                f"Line {number} of {path} is damaged. Restore the file from a backup."
            ) from None
    return changes


def record(study: Study, change: Change) -> None:
    earlier = read_audit(study)
    if change not in earlier:
        write_text(study.audit_log, "".join(entry.line() for entry in [*earlier, change]))


def departed(study: Study) -> dict[str, Change]:
    """The IDs that a change took out of the study, each with the last such change."""
    present = set(study.participants())
    return {
        change.participant: change
        for change in read_audit(study)
        if change.session is None and change.participant not in present
    }


def _folder(participant: str, visit: str | None) -> Path:
    return Path(f"sub-{participant}", f"ses-{visit}" if visit else "")
