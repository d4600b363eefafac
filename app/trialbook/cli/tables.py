"""Saving the trial table."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from trialbook.errors import InvalidError
from trialbook.installs import needed


def writer(path: Path) -> Callable[[pd.DataFrame], None]:
    if path.suffix.lower() == ".parquet":
        with needed("files"):
            import pyarrow  # noqa: F401
        return lambda frame: _texts(frame, str).to_parquet(path, index=False)
    if path.suffix.lower() == ".csv":
        # With the byte-order mark, spreadsheets read the file as UTF-8.
        return lambda frame: _texts(frame, _inert).to_csv(
            path, index=False, encoding="utf-8-sig", lineterminator="\r\n"
        )
    raise InvalidError(f"{path} must end in .csv or .parquet.", "out")


def _inert(text: str) -> str:
    """A leading apostrophe stops a spreadsheet from running the cell as a formula."""
    return f"'{text}" if text.lstrip()[:1] in tuple("=+-@") or text[:1] in tuple("\t\r\n") else text


def _texts(frame: pd.DataFrame, guard: Callable[[str], str]) -> pd.DataFrame:
    """Columns that are not of one plain type become text."""

    def spell(cell: Any) -> str:
        return guard(cell) if isinstance(cell, str) else json.dumps(cell)

    mixed = [name for name, kind in frame.dtypes.items() if kind.kind not in "biuf"]
    return frame.assign(**{str(name): frame[name].map(spell, na_action="ignore") for name in mixed})
