"""The entries of a placebo, and what a protocol declares of one."""

from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from trialbook.record.fields import Count, Key, Model, Name, Position, Sha256
from trialbook.record.series import Series

Subject: TypeAlias = Literal["backtest", "search"]
DataKind: TypeAlias = Literal["returns", "log_returns", "prices", "bars"]
# With fewer than 19 no rank reaches 5%. Each run is an entry with a series, and a report lists them all.
Runs: TypeAlias = Annotated[int, Field(ge=19, le=1_999)]
Carry: TypeAlias = Annotated[float, Field(ge=0, le=1, description="A fraction: 0.05 is 5% a year.")]


class Automated(Model):
    """The promise that one function runs the whole search, and that its placebo will judge the winner."""

    trials: Annotated[Count, Field(ge=1)] = Field(description="The most that one run of the function tries.")
    runs: Runs = 99


class Figures(Model):
    """Of one series, per period."""

    observations: Count
    mean: float
    sd: float

    @property
    def sharpe(self) -> float:
        return self.mean / self.sd if self.sd else 0.0


class Part(Model):
    key: Key
    attempt: Position


class Placebo(Model):
    """Registers a placebo of the pick `key`, which is the mean of `parts`. This entry's leaf hash gives the seeds.

    `winner` describes the pick's excess series, with the sign that was posted.
    """

    kind: Literal["placebo"] = "placebo"
    search: Name
    of: Subject
    key: Key
    parts: list[Part] = Field(min_length=1)
    runs: Runs
    carry: Carry
    data: DataKind
    data_sha256: Sha256 | None = None
    winner: Figures


class PlaceboRun(Model):
    """What the function gave on one seed's data."""

    kind: Literal["placebo_run"] = "placebo_run"
    placebo: Position
    run: Position
    series: Series
    figures: Figures
