"""Where an import goes: its search and dataset, settled before anything is written."""

from collections import Counter
from contextlib import suppress
from typing import Any

import typer

from trialbook.cli import costs
from trialbook.cli.output import book, print_json, say
from trialbook.cli.target import Target
from trialbook.client import frames
from trialbook.client.search import Search
from trialbook.client.trials import as_span
from trialbook.errors import ConflictError, InvalidError, NotFoundError
from trialbook.importers import Series, read_factors
from trialbook.importers.names import listed
from trialbook.importers.options import flag
from trialbook.integrations.batches import Batch, calendar_of
from trialbook.record.series import Observations
from trialbook.schema.posts import Result

# A few lines of a terminal. --json lists every trial.
_MOST_NAMED = 20
_TERMS = ("periods_per_year", "measure", "direction")


class Destination:
    """Making one asks the ledger for the search, unless this is a dry run."""

    def __init__(self, target: Target) -> None:
        self.target, self.span = target, as_span(target.span)
        self.existing: Search | None = None
        self._frozen: dict[str, Any] = {}
        self._factors = read_factors(target.factors, target.factors_percent) if target.factors else None
        if target.dry_run:
            return
        if not target.search:
            raise InvalidError("Name the search with --search, or give --dry-run.", "search")
        self._book, self._name = book(), target.search
        with suppress(NotFoundError):
            self.existing = self._book.search(self._name)
        if self.existing:
            details = self.existing.details()
            self._frozen = dict(details.protocol) | {"dataset": details.dataset}
            self._check_frozen()
        elif target.periods_per_year is None:
            raise InvalidError(f"Search {self._name!r} is new, so it needs --periods-per-year.", "periods_per_year")

    def term(self, name: str) -> Any:
        """As the search has it, else as it was given, else None."""
        return self._frozen.get(name, getattr(self.target, name))

    @property
    def direction(self) -> Any:
        """The one that somebody chose, or None. A search's "greater" may be only its default."""
        return self.target.direction or (None if self.term("direction") == "greater" else self.term("direction"))

    def _check_frozen(self) -> None:
        for name in (*_TERMS, "dataset"):
            if getattr(self.target, name) not in (None, self.term(name)):
                raise ConflictError(
                    f"Search {self._name!r} is open with {flag(name)} {self.term(name)}. "
                    "Leave the option out, or use another search.",
                    name,
                )

    def receive(self, batch: Batch) -> None:
        """Say what was read, record it, and end with the verdict."""
        if batch.measure and self.term("measure") not in (None, batch.measure):
            raise InvalidError(f"The search measures {self.term('measure')}, and these summaries do not.", "measure")
        outcome = _describe(batch)
        self._say(*batch.notes)
        if self.target.dry_run:
            keys = listed((facts.key for facts, _, _ in batch.results), _MOST_NAMED)
            outcome["warnings"] = costs.of_dry_run(self.target, batch)
            self._say(
                *[f"Named: {keys}."] * bool(keys), "This was a dry run: nothing was written.", *outcome["warnings"]
            )
            outcome["read"] = list(map(_preview, batch.results)) if self.target.json else []
        else:
            outcome |= self._record(batch)
        if self.target.json:
            print_json(outcome)
        elif outcome.get("report"):
            typer.echo(f"\n{outcome['report']}")

    def _say(self, *lines: str) -> None:
        if not self.target.json:
            say(False, None, *lines)

    def _record(self, batch: Batch) -> dict[str, Any]:
        if self.existing:
            self._check_benchmark(batch.benchmark)
            self._check_factors()
        dataset = self.term("dataset") or self._choose_dataset()
        costs.require_consent(self._book, self.target, dataset, batch)
        search = self.existing or self._open(dataset, batch)
        added = batch.post(search)
        where = f"search {self._name!r} on dataset {dataset!r}"
        self._say(f"Recorded {added:,} in {where}." if added else f"Nothing is new: {where} holds all of this.")
        report = None if self.target.no_report else search.report()
        return {"search": self._name, "dataset": dataset, "added": added, "report": report}

    def _choose_dataset(self) -> str:
        if only := costs.only_dataset(self._book, self.target):
            self._say(f"Using the project's only dataset, {only!r}. For other data, give --new-dataset.")
        return only or self._name

    def _open(self, dataset: str, batch: Batch) -> Search:
        terms = {name: self.term(name) for name in _TERMS} | {"measure": self.term("measure") or batch.measure}
        terms["benchmark"] = batch.benchmark and frames.as_json(batch.benchmark.values, batch.benchmark.dates)
        terms["factors"] = self._factors
        given = {name: term for name, term in terms.items() if term is not None}
        return self._book.search(self._name, dataset=dataset, new_dataset=self.target.new_dataset, **given)

    def _check_factors(self) -> None:
        if self._factors is None:
            return
        given = {str(name): Observations.of(*frames.read_one(column)) for name, column in self._factors.items()}
        frozen = {factor.name: factor.series for factor in self._frozen["factors"]}
        if {name: found and found.series for name, found in given.items()} != frozen:
            raise ConflictError(
                f"Search {self._name!r} is open with {'other' if frozen else 'no'} factors. "
                "Leave --factors out, or use another search.",
                "factors",
            )

    def _check_benchmark(self, series: Series | None) -> None:
        given = series and Observations.of(series.values, calendar_of(series.dates))
        frozen = self._frozen["benchmark"]
        if given and given.series != (frozen and frozen.series):
            raise ConflictError(
                f"Search {self._name!r} is open with {'another' if frozen else 'no'} benchmark. "
                "Give the column to --ignore, or use another search.",
                "benchmark",
            )


def _describe(batch: Batch) -> dict[str, Any]:
    statuses = Counter(facts.status for facts, _, _ in batch.results)
    return {"trials": len(batch.results), "statuses": statuses, "notes": batch.notes}


def _preview(result: Result) -> dict[str, Any]:
    """A trial as it would be recorded, with enough of its series to see a misread."""
    facts, values, calendar = result
    shown = facts.model_dump(include={"key", "params", "status", "summary", "score"}, exclude_none=True)
    if values is not None and (observed := Observations.of(values, calendar)):
        series = observed.series
        shown |= {"observations": series.observations, "start": series.start, "end": series.end}
        shown |= {name: float(f"{getattr(observed.values, name)():.12g}") for name in ("mean", "min", "max")}
    return shown
