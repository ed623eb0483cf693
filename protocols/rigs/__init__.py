"""Example rig files, for labs to copy and edit."""

from __future__ import annotations

from pathlib import Path

from pulseprior.errors import UserError
from pulseprior.files import write_text

EXAMPLES = Path(__file__).parent


def example_rigs() -> list[str]:
    return sorted(path.stem for path in EXAMPLES.glob("*.toml"))


def copy_example_rig(name: str, path: Path) -> None:
    if name not in example_rigs():
        raise UserError(
            f"There is no example rig {name!r}. Choose from: {', '.join(example_rigs())}."
        )
    if path.exists():
        raise UserError(f"{path} already exists, and may hold a calibration. Choose another name.")
    write_text(path, (EXAMPLES / f"{name}.toml").read_text(encoding="utf-8"))
