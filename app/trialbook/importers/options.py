"""What the user declares about a file. Field `a_b` is the command-line option `--a-b`."""

import io
from dataclasses import dataclass
from typing import Literal

from trialbook.errors import InvalidError

Shape = Literal["wide", "long", "rows"]
DateOrder = Literal["dmy", "mdy", "ymd"]


@dataclass(frozen=True, kw_only=True)
class Options:
    """Nothing is needed for an unambiguous file. A tuple is an option that may be repeated."""

    # The file.
    shape: Shape | None = None
    sheet: str | None = None
    encoding: str = "utf-8"
    separator: str | None = None
    header_line: int | None = None
    # How cells are spelled.
    decimal: str | None = None
    date_order: DateOrder | None = None
    missing: tuple[str, ...] = ()
    # Units.
    percent: bool = False
    fractions: bool = False
    prices: bool = False
    periods_per_year: float | None = None
    direction: Literal["greater", "less", "two_sided"] | None = None
    # Columns.
    ignore: tuple[str, ...] = ()
    benchmark: str | None = None
    date_column: str | None = None
    trial_column: tuple[str, ...] = ()
    value_column: str | None = None
    score_column: str | None = None
    sharpe_column: str | None = None
    t_column: str | None = None
    ic_column: str | None = None
    observations_column: str | None = None
    skewness_column: str | None = None
    kurtosis_column: str | None = None
    status_column: str | None = None
    param_column: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.percent + self.fractions + self.prices > 1:
            raise InvalidError("Give only one of --percent, --fractions and --prices.")
        if sum(map(bool, self.result_columns)) > 1:
            raise InvalidError("Give only one of --sharpe-column, --t-column, --ic-column and --score-column.")
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding)
        except LookupError:
            raise InvalidError(f"--encoding: there is no {self.encoding!r}. Try cp1252.", "encoding") from None
        if self.decimal not in (None, ".", ","):
            raise InvalidError("--decimal must be '.' or ','.")
        if self.separator not in (None, "tab", r"\t") and len(self.separator or "") != 1:
            raise InvalidError("--separator must be one character, or 'tab'.")
        if self.periods_per_year is not None and not self.periods_per_year > 0:
            raise InvalidError("--periods-per-year must be above zero.")

    @property
    def result_columns(self) -> tuple[str | None, ...]:
        """The options that name the result in a table with one row for each trial."""
        return self.sharpe_column, self.t_column, self.ic_column, self.score_column


def flag(field: str) -> str:
    """The command-line form of a field of `Options`."""
    return "--" + field.replace("_", "-")
