"""Finding and loading protocol and rig files."""

from __future__ import annotations

from pathlib import Path

from pulseprior.errors import UserError
from pulseprior.protocols.rig import Rig
from pulseprior.protocols.schema import Protocol
from pulseprior.protocols.tomlfile import load_toml, read_toml, validate

__all__ = ["load_protocol", "load_rig", "load_toml", "protocol_file", "shipped_protocols"]

SHIPPED = Path(__file__).parent / "shipped"


def shipped_protocols() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def protocol_file(name_or_path: str | Path) -> Path:
    if str(name_or_path) in shipped_protocols():
        return SHIPPED / f"{name_or_path}.toml"
    if not Path(name_or_path).is_file():
        raise UserError(
            f"There is no protocol {name_or_path}. Name a .toml file, or one of: "
            f"{', '.join(shipped_protocols())}."
        )
    return Path(name_or_path)


def load_protocol(name_or_path: str | Path) -> Protocol:
    path = protocol_file(name_or_path)
    return validate({"name": path.stem, "wording": "en", **read_toml(path)}, Protocol, path)


def load_rig(path: Path | None) -> Rig:
    return load_toml(path, Rig) if path else Rig()
