"""Placebos: what research code posts, and where one stands."""

from typing import Literal, TypeAlias

from pydantic import Field

from trialbook.record.fields import Model, Position, Sha256
from trialbook.record.placebos import Carry, DataKind, Runs, Subject
from trialbook.schema.posts import Dates, Values
from trialbook.schema.replies import Reply

PlaceboResult: TypeAlias = Literal["unfinished", "clean", "look_ahead", "stands_out", "luck"]


class SeriesPost(Model):
    dates: Dates | None = None
    values: Values


class PlaceboPost(SeriesPost):
    """The values are what the function gave on the real data, and must be the winner's."""

    of: Subject = "backtest"
    data: DataKind = Field(description="What the function reads.")
    data_sha256: Sha256 | None = None
    selection: Position | None = Field(default=None, description="To test its winner in place of today's.")
    runs: Runs | None = Field(default=None, description="Of a backtest: by default 39.")
    carry: Carry | None = Field(
        default=None, description="Of a backtest: its annual interest or carry. By default the protocol's cash rate."
    )


class RunPost(SeriesPost):
    seed: int = Field(ge=0, description="One that the placebo lists as pending.")


class Placebo(Reply):
    """Figures are annual Sharpe ratios, or mean ICs, with the sign that was posted."""

    id: int
    search: str
    of: Subject
    key: str
    attempt: int | None = Field(description="Null for a combined pick.")
    time: str
    author: str
    data: DataKind
    carry: float
    result: PlaceboResult
    look_ahead: bool
    p_value: float | None = Field(description="Of a backtest: that it earns nothing. Of a search: the winner's rank.")
    runs: int = Field(description="Planned. A search's placebo stops once its winner cannot pass.")
    unit: Literal["annual_sharpe", "ic"]
    winner: float = Field(description="The figure on the real data.")
    figures: list[float] = Field(description="That of each finished run, in order, net of the carry.")
    pending: list[int] = Field(description="The seeds that are still to run, in order. A report leaves them out.")
    of_winner: bool = Field(default=False, description="In a report: whether it bears on the winner.")
    summary: str

    def __str__(self) -> str:
        return self.summary
