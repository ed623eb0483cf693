"""Writing derived files, so that a reader sees the old one or the new one and never a part."""

from __future__ import annotations

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

MISSING = "n/a"
ID_COLUMNS = ["participant_id", "session_id"]
# What a spreadsheet would run as a formula. A typed negative number is not one.
_FORMULA_START = r"^(?![+-]?[\d.,]+(?:[eE][+-]?\d+)?$)(?=[=+\-@])"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        yield scratch
        os.replace(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, content: object) -> None:
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def write_tsv(path: Path, table: pd.DataFrame) -> None:
    """Write a BIDS table: `n/a` for what is missing, and text that stays text."""
    safe = table.copy()
    for name in table.columns[[dtype.kind == "O" for dtype in table.dtypes]]:
        text = table[name].astype("string[python]").str.replace(r"\s+", " ", regex=True).str.strip()
        safe[name] = text.str.replace(_FORMULA_START, "'", regex=True).replace("", None)
    write_text(
        path,
        safe.to_csv(
            sep="\t", index=False, na_rep=MISSING, float_format="%.10g", lineterminator="\n"
        ),
    )


def read_tsv(path: Path) -> pd.DataFrame:
    """Read a table that `write_tsv` wrote. People's own tables go through `pulseprior.tables`."""
    import pandas as pd

    labels = dict.fromkeys([*ID_COLUMNS, "condition", "status"], str)
    return pd.read_csv(path, sep="\t", na_values=[MISSING], keep_default_na=False, dtype=labels)
