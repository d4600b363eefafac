"""What every import is told about the search that it goes to."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Target:
    """The options of every import. A term of the protocol that was not given is None."""

    search: str | None = None
    periods_per_year: float | None = None
    dataset: str | None = None
    new_dataset: bool = False
    measure: Literal["returns", "ic"] | None = None
    direction: Literal["greater", "less", "two_sided"] | None = None
    factors: Path | None = None
    factors_percent: bool = False
    span: tuple[str, str] | None = None
    force: bool = False
    dry_run: bool = False
    no_report: bool = False
    json: bool = False
