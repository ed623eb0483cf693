"""Finding and loading protocol and rig files."""

from __future__ import annotations

from pathlib import Path

from pulseprior.errors import UserError
from pulseprior.protocols.rig import Rig
from pulseprior.protocols.schema import Protocol
from pulseprior.protocols.tomlfile import load_toml, read_toml, validate

__all__ = ["load_protocol", "load_rig", "load_toml", "shipped_file", "shipped_protocols"]

SHIPPED = Path(__file__).parent / "shipped"


def shipped_protocols() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def shipped_file(name: str) -> Path:
    return SHIPPED / f"{name}.toml"


def protocol_file(name_or_path: str | Path) -> Path:
    typed, own = str(name_or_path), Path(f"{name_or_path}.toml")
    if typed in shipped_protocols():
        if own.is_file():  # an edited copy, which must not be passed over
            raise UserError(
                f"{typed} could mean the shipped protocol or {own.absolute()}. "
                f"Type {own} for your own, or rename that file to use the shipped one."
            )
        return shipped_file(typed)
    if Path(typed).is_file():
        return Path(typed)
    if own.is_file():
        return own
    raise UserError(
        f"There is no protocol {typed!r}. Name a .toml file, or one of: "
        f"{', '.join(shipped_protocols())}."
    )


def load_protocol(name_or_path: str | Path) -> Protocol:
    path = protocol_file(name_or_path)
    return validate({"name": path.stem, "wording": "en", **read_toml(path)}, Protocol, path)


def load_rig(path: Path | None) -> Rig:
    return load_toml(path, Rig) if path else Rig()
