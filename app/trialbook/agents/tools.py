"""The tools. Each docstring and description is what the agent reads, and none reaches a holdout's data."""

from typing import Annotated, Any, Literal

from pydantic import Field

from trialbook.agents import replies
from trialbook.agents.folder import Folder
from trialbook.client import trials
from trialbook.client.book import Book
from trialbook.client.params import default_key, jsonable
from trialbook.client.search import Search
from trialbook.client.secrets import hide_secrets
from trialbook.errors import InvalidError, SealedError, TrialbookError
from trialbook.importers import DateOrder, Options, read_series
from trialbook.record import limits
from trialbook.record.fields import Model

SearchName = Annotated[str, Field(description="The name given to open_search.")]
Params = Annotated[
    dict[str, Any],
    Field(description="All that sets this trial apart. If you change code, include a name or hash of that code."),
]
Dates = Annotated[list[str], Field(min_length=2, max_length=2)]


class Reading(Model):
    """Only when an error asks for one: --date-order dmy is {"date_order": "dmy"}."""

    percent: bool = False
    fractions: bool = False
    prices: bool = False
    ignore: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    date_column: str | None = None
    date_order: DateOrder | None = None
    decimal: str | None = None
    separator: str | None = None
    header_line: int | None = None
    sheet: str | None = None
    encoding: str = "utf-8"


def _identity(params: dict[str, Any]) -> dict[str, Any]:
    recorded = jsonable(params)
    return {"key": default_key(recorded), "params": recorded}


class Tools:
    """The ledger holds all that matters, so a trial may be finished after this server has restarted."""

    def __init__(self, book: Book, folder: Folder) -> None:
        self._book, self._folder = book, folder
        self._searches: dict[str, Search] = {}

    def _search(self, name: str) -> Search:
        if name not in self._searches:
            self._searches[name] = self._book.search(name)
        return self._searches[name]

    def open_search(
        self,
        search: Annotated[str, Field(description="A name for it.")],
        dataset: Annotated[str, Field(description="The data's name. The same data always has the same name.")] = "",
        periods_per_year: Annotated[float | None, Field(description="252 for daily returns, 12 for monthly.")] = None,
        data: Annotated[str, Field(description="The file of dated data that the trials will use.")] = "",
        reserve: Annotated[
            float | Dates | None,
            Field(description="Dates to seal: the last share of `data`, such as 0.3, or [start, end]."),
        ] = None,
        measure: Annotated[Literal["returns", "ic"], Field(description="What a trial's series holds.")] = "returns",
        direction: Literal["greater", "less", "two_sided"] = "greater",
        new_dataset: Annotated[bool, Field(description="True only for data that is new to the project.")] = False,
    ) -> str:
        """Open a search before its first trial, or give its name alone to go on with one.

        If results will steer what you try next, set a reserve now: only unseen dates can confirm such a winner.
        """
        protocol: dict[str, Any] = {}
        if dataset or periods_per_year or new_dataset or (measure, direction) != ("returns", "greater"):
            if not (dataset and periods_per_year):
                raise InvalidError("A new search needs both dataset and periods_per_year.", "dataset")
            protocol = {"dataset": dataset, "periods_per_year": periods_per_year, "new_dataset": new_dataset}
            protocol |= {"measure": measure, "direction": direction}
        opened = self._book.search(search, data=self._folder.file(data) if data else None, reserve=reserve, **protocol)
        self._searches[search] = opened
        return replies.opened(opened.details())

    def start_trial(
        self,
        search: SearchName,
        params: Params,
        span: Annotated[
            Dates | None, Field(description="The first and last date that it will use. Needed while dates are sealed.")
        ] = None,
    ) -> str:
        """Call before every backtest, even a quick one. The trial counts from now, finished or not."""
        opened, started = (
            self._search(search),
            trials.result(**_identity(params), status="started", span=trials.as_span(span)),
        )
        _keep_off_sealed_dates(opened, span, "Not started.")
        opened.post([started])
        _keep_off_sealed_dates(opened, span, "It counts, but do not run it: dates were just sealed.")
        return f"Started {started[0].key}."

    def finish_trial(
        self,
        search: SearchName,
        params: Annotated[dict[str, Any], Field(description="Exactly as given to start_trial.")],
        file: Annotated[
            str, Field(description="CSV, Parquet or the like: a column of dates and one of returns, 0.01 for 1%.")
        ] = "",
        error: Annotated[str, Field(description="If it failed: why, briefly. The log keeps this for ever.")] = "",
        stopped_early: Annotated[bool, Field(description="You abandoned it. It counts, and cannot win.")] = False,
        reading: Reading | None = None,
    ) -> str:
        """Record how a trial ended, good or bad: its file of returns, or its error.

        Give the whole file. If it reaches into sealed dates it is still recorded, and spends that holdout.
        """
        opened, trial = self._search(search), trials.Trial(_identity(params), params)
        try:
            if file:
                options = Options(**dict(reading or Reading()))
                trial.record(read_series(self._folder.file(file), options))
            elif not (error or stopped_early):
                raise InvalidError("Give its file of returns, or its error.", "file")
        except TrialbookError as fault:
            opened.post([trials.result(**_identity(params), status="started")])  # It ran, so it counts.
            raise InvalidError(f"{fault} The trial counts as unfinished until finish_trial succeeds.") from None
        if stopped_early:
            trial.prune()
        result = trial.finished(hide_secrets(error)[: limits.TEXT_LENGTH] or None)
        opened.post([result])
        return replies.finished(result)

    def was_tried(self, search: SearchName, params: Params) -> str:
        """Whether anyone has tried exactly these parameters on this search's data, and how that ended."""
        return replies.tried(self._search(search).tried(params))

    def report(self, search: SearchName) -> str:
        """The verdict on the best trial so far, allowing for all that were tried. Slow: ask now and then."""
        return replies.judged(self._search(search).report())

    def plan(
        self,
        search: SearchName,
        annual_sharpe: Annotated[float | None, Field(description="By default the winner's, net of selection.")] = None,
        years: Annotated[float | None, Field(description="Suppose a holdout of this length.")] = None,
    ) -> str:
        """The chance that the sealed dates would confirm an edge of this size. It reads none of their data."""
        return self._search(search).plan(annual_sharpe, years).summary

    def overview(
        self, contains: Annotated[str, Field(description="Only searches and strategies with this text.")] = ""
    ) -> str:
        """Every search's best candidate in the project, with its verdict, and what needs attention."""
        return replies.surveyed(self._book.overview(contains=contains or None))

    def select(self, search: SearchName) -> str:
        """Record the winner for good when the search is over. Then give the selection's id to a person to test."""
        return replies.judged(self._search(search).select())


def _keep_off_sealed_dates(search: Search, span: list[str] | None, outcome: str) -> None:
    """Before a run a refusal hides nothing. After one it would, so a result is never refused for its dates."""
    try:
        search.guard.check(trials.as_span(span))
    except SealedError:
        raise SealedError(f"{outcome} {replies.sealed(search.guard.holdouts or ())}", "span") from None
