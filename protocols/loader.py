"""Finding and loading protocol and rig files."""

from __future__ import annotations

from pathlib import Path

from pulseprior.protocols.rig import Rig
from pulseprior.protocols.tomlfile import load_toml

__all__ = ["load_rig", "load_toml"]


def load_rig(path: Path | None) -> Rig:
    return load_toml(path, Rig) if path else Rig()
