"""What the imported tables have in common: renamed columns, and names of conditions."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Sequence

import pandas as pd

from pulseprior.errors import UserError
from pulseprior.tables import Table

_CONDITION = re.compile(r"\w[\w .,%+()/-]{0,39}")
DEFAULT_CONDITION = "main"


def require_known(renames: Mapping[str, str] | None, known: Sequence[str]) -> None:
    if unknown := [name for name in renames or {} if name not in known]:
        raise UserError(
            f"--column {unknown[0]}=... names no column that pulseprior uses. "
            f"Write OURS=YOURS, where OURS is one of: {', '.join(known)}."
        )


def is_condition(name: str) -> bool:
    return bool(_CONDITION.fullmatch(name))


def condition_names(table: Table) -> pd.Series:
    """Names that differ only in letter case get their first spelling."""
    typed = table.text("condition", required=True)
    first: dict[str, str] = {}
    names = {}
    for text in typed.unique():
        name = unicodedata.normalize("NFC", " ".join(text.split()))
        if not is_condition(name):
            table.refuse(
                typed == text, "condition", "cannot be used. Use up to 40 letters and digits."
            )
        names[text] = first.setdefault(name.casefold(), name)
    return typed.map(names)
