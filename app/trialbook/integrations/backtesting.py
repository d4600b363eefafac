"""Record backtesting.py's runs: `stats = optimize(backtest, search, fast=[5, 10], slow=[50, 100])`.

Its workers drop each equity curve and every run without trades before `maximize=` is called. So `Backtest.run` itself
is overridden, to leave each run in a folder from which they are all posted at the end.
"""

import pickle
import tempfile
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache
from inspect import Parameter, signature
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from trialbook.client import failures, frames, trials
from trialbook.client.params import default_key, jsonable
from trialbook.client.search import Search
from trialbook.errors import InvalidError
from trialbook.importers.values.prices import changes
from trialbook.integrations.sweeps import checked_span, commit, space_of
from trialbook.record import limits
from trialbook.record.fields import Span
from trialbook.record.series import Calendar, Floats, Times
from trialbook.schema.posts import Result

__all__ = ["optimize", "run"]
_FOLDER = "_trialbook_folder"
# Runs are read back in batches of about this many returns, or 64 MiB.
_BATCH_RETURNS = 2**23


def optimize(backtest: Any, search: Search, /, **arguments: Any) -> Any:
    """As `backtest.optimize(**arguments)`, with each run recorded and the grid committed as the search's space."""
    times = frames.row_times(backtest._data)
    span = checked_span(search, times)
    if space := _space(backtest, arguments):
        commit(search, space)
    base: type = type(backtest)
    recording = copy(backtest)
    recording.__class__ = _recording_class(base)
    with tempfile.TemporaryDirectory() as folder:
        setattr(recording, _FOLDER, Path(folder))
        try:
            outcome = recording.optimize(**arguments)
        finally:
            _post(search, sorted(Path(folder).glob("*.started")), times, span, len(backtest._data))
    delattr(recording, _FOLDER)
    vars(backtest).update(vars(recording))  # `plot` draws the last run.
    return outcome


def run(backtest: Any, search: Search, /, **params: Any) -> Any:
    """As `backtest.run(**params)`, recorded as one trial."""
    times = frames.row_times(backtest._data)
    with search.trial(params, span=checked_span(search, times)) as trial:
        stats = backtest.run(**params)
        trial.record(_returns(stats), dates=None if times is None else times[1:].view("datetime64[us]"))
    return stats


def _returns(stats: Any) -> Floats:
    """The change in equity over each bar after the first."""
    return np.asarray(changes(np.array([stats["_equity_curve"]["Equity"].to_numpy()], np.float64))[0])


class _Candidate(dict[str, Any]):
    """A constraint may ask for a parameter by attribute."""

    def __getattr__(self, name: str) -> Any:
        return self[name]


def _space(backtest: Any, arguments: Mapping[str, Any]) -> dict[str, Any] | None:
    """The admissible combinations. None for a method that roams between the values, or a call that will be refused."""
    own = {
        name
        for kind in type(backtest).__mro__
        if "optimize" in vars(kind)
        for name, parameter in signature(vars(kind)["optimize"]).parameters.items()
        if parameter.kind is Parameter.KEYWORD_ONLY
    }
    axes = {name: _values(given) for name, given in arguments.items() if name not in own}
    grid = jsonable(axes)
    if arguments.get("method", "grid") != "grid" or not axes or not all(axes.values()):
        return None
    if unknown := [name for name in axes if not hasattr(backtest._strategy, name)]:
        raise InvalidError(f"The strategy has no parameter {unknown[0]!r}. Define it as a class variable.", "params")
    constraint: Callable[[_Candidate], bool] | None = arguments.get("constraint")
    if constraint is None:
        return {"grid": grid}
    combinations = (_Candidate(zip(axes, values, strict=True)) for values in product(*axes.values()))
    admissible = [dict(candidate) for candidate in combinations if constraint(candidate)]
    if len(admissible) > limits.CANDIDATES:
        return {"grid": grid}
    return space_of(jsonable(admissible)) if admissible else None


def _values(given: Any) -> list[Any]:
    """As backtesting.py takes them: anything but a sequence is one value."""
    return list(given) if isinstance(given, Sequence) and not isinstance(given, str) else [given]


@dataclass(frozen=True)
class _Run:
    """With neither returns nor an error, it has only started."""

    params: dict[str, Any]
    returns: Floats | None = None
    error: str | None = None

    def save(self, path: Path) -> None:
        """A worker may be ended at any moment, so the file appears whole or not at all."""
        part = path.with_suffix(".part")
        part.write_bytes(pickle.dumps(self))
        part.replace(path)

    @staticmethod
    def latest(started: Path) -> "_Run":
        """The files are this search's own, in a folder that only its user can write to."""
        ended = started.with_suffix(".ended")
        saved: _Run = pickle.loads((ended if ended.exists() else started).read_bytes())
        return saved

    def result(self, calendar: Calendar | None, span: Span | None) -> Result:
        facts: dict[str, Any] = {"key": default_key(self.params), "params": self.params, "span": span}
        if self.returns is None:
            return trials.result(**facts, status="failed" if self.error else "started", error=self.error)
        try:
            return trials.result(self.returns, calendar, **facts)
        except InvalidError as error:
            return trials.result(**facts, status="failed", error=str(error))


@cache
def _recording_class(base: type) -> type:
    class Recording(base):  # type: ignore[misc]
        def run(self, **params: Any) -> Any:
            path, named = getattr(self, _FOLDER) / f"{time.time_ns()}-{uuid.uuid4().hex}.started", jsonable(params)
            _Run(named).save(path)
            try:
                stats = super().run(**params)
            except BaseException as error:
                _Run(named, error=failures.describe(error)).save(path.with_suffix(".ended"))
                raise
            _Run(named, _returns(stats)).save(path.with_suffix(".ended"))
            return stats

        def __reduce__(self) -> tuple[Any, ...]:
            return _blank_recording, (base,), vars(self)

    return Recording


def _blank_recording(base: type) -> Any:
    """A worker makes the class for itself, since pickle cannot find one that was made in a function."""
    return object.__new__(_recording_class(base))


def _post(search: Search, paths: list[Path], times: Times | None, span: Span | None, bars: int) -> None:
    calendar = None if times is None else Calendar.of(times[1:])
    size = max(1, _BATCH_RETURNS // bars)
    for first in range(0, len(paths), size):
        search.post([_Run.latest(path).result(calendar, span) for path in paths[first : first + size]])
