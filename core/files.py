"""Writing derived files, so that a reader sees the old one or the new one and never a part."""

from __future__ import annotations

import csv
import io
import json
import os
import re
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

MISSING = "n/a"
ID_COLUMNS = ["participant_id", "session_id"]
# What a spreadsheet would run as a formula. A typed negative number is not one.
_FORMULA_START = re.compile(r"^(?![+-]?[\d.,]+(?:[eE][+-]?\d+)?$)(?=[=+\-@])")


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
    write_cells(path, {str(name): _cells(column) for name, column in table.items()})


def write_cells(path: Path, columns: Mapping[str, Iterable[str]]) -> None:
    """Write columns whose cells are numbers, `n/a`, or have been through `text_cell`."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerow(map(text_cell, columns))
    writer.writerows(zip(*columns.values(), strict=True))
    write_text(path, text.getvalue())


def number_cell(value: float) -> str:
    return f"{value:.10g}"


@lru_cache(maxsize=1024)
def text_cell(text: str) -> str:
    """On one line, and never a formula to a spreadsheet."""
    return _FORMULA_START.sub("'", " ".join(text.split())) or MISSING


def _cells(column: pd.Series) -> list[str]:
    shown = number_cell if column.dtype.kind == "f" else str
    held = zip(column.tolist(), column.isna().tolist(), strict=True)
    cells = [MISSING if missing else shown(value) for value, missing in held]
    return [*map(text_cell, cells)] if column.dtype.kind == "O" else cells


def read_tsv(path: Path) -> pd.DataFrame:
    """Read a table that `write_tsv` wrote. People's own tables go through `pulseprior.tables`."""
    import pandas as pd

    labels = dict.fromkeys([*ID_COLUMNS, "condition", "status"], str)
    return pd.read_csv(path, sep="\t", na_values=[MISSING], keep_default_na=False, dtype=labels)
