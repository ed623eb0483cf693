"""Grids of text from delimited files and Excel workbooks, before a header is known."""

from __future__ import annotations

import csv
import datetime
import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from pulseprior.errors import UserError, not_a_file

MAX_BYTES = 100_000_000
MAX_UNPACKED_BYTES = 300_000_000
MAX_ROWS = 1_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 20_000_000
SEPARATORS = ("\t", ";", ",", "|")
# What openpyxl and zipfile raise on bytes that are not what they should be.
_DAMAGE = (LookupError, ValueError, SyntaxError, TypeError, RuntimeError, EOFError, OSError)

Row = tuple[int, list[str]]
"""A row's number as an editor shows it, and its cells."""


def read_text(path: Path) -> str:
    require_file(path, MAX_BYTES)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as CSV UTF-8 or as .xlsx.") from None


def require_file(path: Path, max_bytes: int) -> None:
    if not path.is_file():
        raise not_a_file(path)
    if not path.stat().st_size:
        raise UserError(f"{path} is empty. Save or export it again.")
    if path.stat().st_size > max_bytes:
        raise UserError(f"{path} is over the limit of {max_bytes // 10**6} MB. Split it.")


def delimited_rows(path: Path, text: str, separator: str, first_row: int) -> Iterator[Row]:
    """The rows from `first_row` on. What stands above it need not be well formed."""
    lines = io.StringIO(text)
    for _ in range(first_row - 1):
        lines.readline()
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = first_row
    try:
        for cells in reader:
            yield number, [cell.strip() for cell in cells]
            number = first_row + reader.line_num
    except csv.Error:
        raise UserError(
            f'{path}, row {number}: a quotation mark (") is unclosed or misplaced, or a cell is '
            f"longer than {csv.field_size_limit():,} characters. Correct that row."
        ) from None


def split_line(line: str, separator: str) -> list[str]:
    reader = csv.reader(
        [line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True
    )
    return [cell.strip() for cell in next(reader, [])]


def within_limits(path: Path, rows: Iterable[Row]) -> list[Row]:
    """The rows that are not empty."""
    kept: list[Row] = []
    width = 0
    for number, cells in rows:
        if any(cells):
            kept.append((number, cells))
            width = max(width, len(cells))
            if len(kept) > MAX_ROWS or width > MAX_COLUMNS or len(kept) * width > MAX_CELLS:
                raise UserError(
                    f"{path} is over the limit of {MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns or "
                    f"{MAX_CELLS:,} cells. Split it, or delete columns that are not needed."
                )
    return kept


def workbook_sheets(path: Path) -> dict[str, list[Row]]:
    """The visible sheets by name."""
    import openpyxl

    require_file(path, MAX_BYTES)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise UserError(f"{path} unpacks to too much for a workbook. Save it as CSV UTF-8.")
        with (
            warnings.catch_warnings(action="ignore"),  # about styles and extensions
            closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as values,
            closing(openpyxl.load_workbook(path, read_only=True)) as formulas,
        ):
            return {
                sheet.title: within_limits(path, _sheet_rows(path, sheet, formulas[sheet.title]))
                for sheet in values.worksheets
                if sheet.sheet_state == "visible"
            }
    except (UserError, PermissionError):
        raise
    except (zipfile.BadZipFile, zlib.error, *_DAMAGE):
        raise UserError(
            f"{path} is not a readable Excel workbook: it may be damaged or have a password. "
            "Save it again as .xlsx or as CSV UTF-8."
        ) from None


def _sheet_rows(path: Path, sheet: Any, formulas: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some writers state too small a range
    valueless: dict[int, list[int]] = {}
    for number, cells in enumerate(sheet.iter_rows(), start=1):
        texts = [_shown(cell) for cell in cells]
        if blank := [c.column for c in cells if c.value is None and _is_stored_number(c)]:
            valueless[number] = blank
        while texts and not texts[-1]:
            texts.pop()
        yield number, texts
    if valueless:  # a formula that was never calculated would otherwise pass for an empty cell
        formulas.reset_dimensions()
        for number, cells in enumerate(formulas.iter_rows(), start=1):
            if any(cells[column - 1].data_type == "f" for column in valueless.get(number, ())):
                raise UserError(
                    f"{path}, row {number}: a formula has no stored result. "
                    "Open the file in Excel or LibreOffice and save it again."
                )


def _is_stored_number(cell: Any) -> bool:
    return hasattr(cell, "column") and cell.data_type == "n"


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, datetime.datetime):
        return value.isoformat(sep=" ").removesuffix(" 00:00:00")
    if type(value) in (int, float):
        style = cell.number_format or ""
        if style.endswith("%"):
            return f"{value * 100:.12g}%"
        if float(value).is_integer():  # the ID 007 is often the number 7 in the format 000
            return str(int(value)).zfill(len(style) if re.fullmatch("0+", style) else 0)
    return str(value).strip()
