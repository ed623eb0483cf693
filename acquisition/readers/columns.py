"""Long columns of samples in a text file, read at the speed of pandas' parser."""

from __future__ import annotations

import gzip
import itertools
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from pulseprior.acquisition.readers import limits
from pulseprior.errors import UserError
from pulseprior.sheets import split_line
from pulseprior.signals import Channel, Floats
from pulseprior.tables import NO_NUMBER, NUMBER

HEAD_CHARACTERS = 1_000_000
HEAD_LINES = 1_200
SPACES = r"\s+"
_MISSING = [s for word in NO_NUMBER for s in (word, word.upper(), word.title())] + ["NaN"]


@dataclass(frozen=True)
class Layout:
    first_line: int
    """How many lines stand above the samples."""
    separator: str
    decimal: str
    width: int
    text_columns: frozenset[int] = frozenset()


def head_lines(path: Path) -> list[str]:
    with _open(path) as file:
        head = file.read(HEAD_CHARACTERS)
    if "\0" in head:
        raise UserError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.")
    lines = head.split("\n", HEAD_LINES)
    return lines[:-1] if len(lines) > HEAD_LINES or len(head) == HEAD_CHARACTERS else lines


def cells_of(line: str, separator: str) -> list[str]:
    return line.split() if separator == SPACES else split_line(line, separator)


def is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell))


def decimal_mark(lines: list[str], separator: str) -> str:
    cells = (cell for line in lines for cell in cells_of(line, separator))
    return "," if any("," in cell and is_number(cell) for cell in cells) else "."


def read_columns(path: Path, layout: Layout) -> pd.DataFrame:
    """Columns numbered from 0, with NaN for a missing sample. Blank lines are not samples."""
    limits.require_size(path, layout.width, 0)
    # One column more than expected, to see rows that are too long: pandas may cut them silently.
    spare = layout.width
    kinds = {i: "str" if i in layout.text_columns else "float64" for i in range(spare + 1)}
    try:
        with _open(path) as file:
            for _ in range(layout.first_line):
                file.readline()
            frame = pd.read_csv(
                file,
                sep=layout.separator,
                decimal=layout.decimal,
                header=None,
                names=list(kinds),
                dtype=kinds,
                na_values=_MISSING,
                keep_default_na=False,
                skipinitialspace=True,
                nrows=limits.MAX_SAMPLES // layout.width + 1,
            )
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise UserError(f"{path} is cut short or damaged. Copy or export it again.") from None
    except ValueError:
        raise _bad_row(path, layout) from None
    if frame.pop(spare).notna().any() or not isinstance(frame.index, pd.RangeIndex):
        raise _bad_row(path, layout)
    if any(np.isinf(frame[i]).any() for i in frame if i not in layout.text_columns):
        raise _bad_row(path, layout)
    limits.require_size(path, layout.width, frame.size)
    filled = frame.notna().any(axis=1).to_numpy()
    if filled.sum() < 2:
        raise no_samples(path)
    return frame.iloc[: len(filled) - int(np.argmax(filled[::-1]))]


def no_samples(path: Path) -> UserError:
    return UserError(f"{path} holds no columns of samples. Export it with numbers like -0.25.")


def numbered_lines(path: Path, layout: Layout) -> Iterator[tuple[int, str]]:
    with _open(path) as file:
        yield from itertools.islice(enumerate(file, start=1), layout.first_line, None)


def count_lines(path: Path) -> int:
    with _open(path) as file:
        count, last = 0, "\n"
        while chunk := file.read(HEAD_CHARACTERS):
            count, last = count + chunk.count("\n"), chunk[-1]
    return count + (last != "\n")


def row_of_sample(path: Path, layout: Layout, sample: int) -> int:
    rows = (row for row, line in numbered_lines(path, layout) if line.strip(" \n"))
    return next(itertools.islice(rows, sample, None))


def at_own_rate(channel: Channel) -> Channel:
    """Undo an export that gave a slow channel a value in only every second, third... row."""
    present = ~np.isnan(channel.samples)
    if present.sum() < 3 or present.sum() > len(present) // 2 + 1:
        return channel
    places = np.flatnonzero(present)
    step = int(np.gcd.reduce(np.diff(places)))
    samples: Floats = channel.samples[places[0] :: step].astype(np.float64)
    if step == 1 or np.isnan(samples).mean() > 0.5:
        return channel
    return Channel(
        channel.name,
        samples,
        channel.rate_hz / step,
        (channel.knot_index - places[0]) / step,
        channel.knot_time_s,
        channel.unit,
        number=channel.number,
    )


def _open(path: Path) -> TextIO:
    # Only a name or a unit can be in another encoding, and a stray character there does no harm.
    if path.suffix.lower() == ".gz":
        return gzip.open(path, "rt", encoding="utf-8-sig", errors="replace")
    return path.open(encoding="utf-8-sig", errors="replace")


def _bad_row(path: Path, layout: Layout) -> UserError:
    """Go through the file again, slowly, to name what the fast parser stumbled on."""
    other_mark = "," if layout.decimal == "." else "."
    for row, line in numbered_lines(path, layout):
        cells = cells_of(line.rstrip("\n"), layout.separator)
        if any(cells[layout.width :]) or len(cells) > layout.width + 1:
            return UserError(
                f"{path}, row {row}: it has {len(cells)} cells where {layout.width} are expected. "
                "Look for a stray separator or a decimal comma."
            )
        for place, cell in enumerate(cells):
            if place in layout.text_columns or cell in _MISSING:
                continue
            if not is_number(cell) or other_mark in cell or re.search(r"[eE]\+?[3-9]\d\d", cell):
                return UserError(
                    f"{path}, row {row}: {cell[:60]!r} is not a number like those around it. "
                    "Correct it, write n/a for a lost sample, or delete a row that holds no data."
                )
    return UserError(f'{path} cannot be read as columns. Look for an unclosed quotation mark (").')
