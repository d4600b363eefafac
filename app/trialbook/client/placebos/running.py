"""Running a placebo: the real data first, and then each seed that the ledger still waits for."""

from collections.abc import Callable, Generator, Mapping
from concurrent.futures import Executor, as_completed
from contextlib import closing
from copy import deepcopy
from hashlib import sha256
from typing import Any, TypeAlias

import numpy as np

from trialbook.client import frames
from trialbook.client.connection import Connection, OnProgress, path
from trialbook.client.guard import Guard
from trialbook.client.placebos.data import PlaceboData
from trialbook.client.provenance import content_hash
from trialbook.errors import InvalidError, SealedError
from trialbook.record.fields import Span
from trialbook.schema.placebos import Placebo
from trialbook.schema.replies import Progress
from trialbook.schema.reports import TrialRow

Function: TypeAlias = Callable[[Any], Any]
# A series as it is posted.
Posted: TypeAlias = dict[str, Any]


def unsealed(guard: Guard, winner: TrialRow | None, data: Any, dates: Any) -> tuple[Any, Any]:
    """The data and its `dates`, cut as the winner's were. A placebo keeps the size of every move, sealed or not."""
    if not guard.holdouts:
        return data, dates
    if isinstance(data, Mapping):
        parts = {name: unsealed(guard, winner, part, dates) for name, part in data.items()}
        return {name: part for name, (part, _) in parts.items()}, next((cut for _, cut in parts.values()), dates)
    if (times := frames.row_times(data, dates)) is None:
        if not guard.span_of(len(data)):
            raise SealedError("Some of this dataset is sealed, and the data has no dates. Pass dates=.", "dates")
        return data, dates
    last = Span(start=guard.holdouts[-1].start, end=guard.holdouts[-1].end)
    spent = bool(winner and winner.start and winner.end and last.overlaps(winner.start, winner.end))
    moments = times.astype("datetime64[us]")
    kept = None if dates is None else guard.development(moments, moments, spent)
    return guard.development(data, moments, spent), kept


def result_of(function: Function, data: Any) -> Posted:
    if (series := function(data)) is None:
        raise InvalidError("The function returned nothing. It must return the winner's series.", "values")
    values, calendar = frames.read_one(series)
    if np.isinf(values).any():
        raise InvalidError("The function gave an infinite value. Write a missing one as NaN.", "values")
    return {"dates": frames.json_dates(calendar), "values": frames.json_values(values)}


def _on_seed(function: Function, source: PlaceboData, seed: int) -> Posted:
    return {"seed": seed, **result_of(function, source(seed))}


def _results(function: Function, source: PlaceboData, seeds: list[int], pool: Executor | None) -> Generator[Posted]:
    if pool is None:
        yield from (_on_seed(function, source, seed) for seed in seeds)
        return
    futures = [pool.submit(_on_seed, function, source, seed) for seed in seeds]
    try:
        yield from (future.result() for future in as_completed(futures))
    finally:
        for future in futures:
            future.cancel()


def _hash(data: Any) -> str:
    if not isinstance(data, Mapping):
        return content_hash(data)
    return sha256("".join(f"{name!r} {content_hash(part)}\n" for name, part in data.items()).encode()).hexdigest()


def _require_reading(function: Function, source: PlaceboData, real: Posted, placebo: Placebo) -> None:
    """One that always has the right side also repeats its result on any signs, but not on smaller moves."""
    if result_of(function, source(placebo.pending[0], size=0.5))["values"] == real["values"]:
        raise InvalidError(
            "The function gave the real result on other data, so it does not read its argument. Make it take all its "
            f"prices from that, and call again: placebo {placebo.id} waits.",
            "function",
        )


def run(
    connection: Connection,
    search: str,
    function: Function,
    data: Any,
    source: PlaceboData,
    terms: Mapping[str, Any],
    pool: Executor | None,
    report: OnProgress,
) -> Placebo:
    """Each result is posted as it comes, so a crash loses only the runs under way."""
    report(Progress(step="reproducing the winner", done=0, total=0))
    real = result_of(function, deepcopy(data))  # A function may add columns to what it is given.
    body = {**terms, **real, "data": source.kind, "data_sha256": _hash(data)}
    placebo = Placebo.model_validate_json(connection.post(path("searches", search, "placebos"), body))
    with closing(_results(function, source, placebo.pending, pool)) as results:
        while placebo.pending:
            report(Progress(step="running placebos", done=len(placebo.figures), total=placebo.runs))
            if (result := next(results))["values"] == real["values"]:
                _require_reading(function, source, real, placebo)
            placebo = Placebo.model_validate_json(connection.post(path("placebos", placebo.id, "runs"), result))
    return placebo
