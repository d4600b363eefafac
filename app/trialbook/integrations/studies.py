"""An Optuna study's stored trials, and which of them a search lacks."""

import math
import weakref
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC
from pathlib import Path
from typing import Any, Self

from trialbook.client import trials
from trialbook.client.params import jsonable
from trialbook.client.search import Search
from trialbook.client.secrets import hide_secrets
from trialbook.errors import InvalidError, NotFoundError
from trialbook.installs import needed
from trialbook.integrations.peers import reading
from trialbook.record import stamps
from trialbook.record.fields import Span, identity
from trialbook.record.history import unknown
from trialbook.schema.posts import Result
from trialbook.schema.reports import TrialRow

with needed("optuna"):
    import optuna
    from optuna.storages.journal import JournalFileBackend
    from optuna.study import Study, StudyDirection
    from optuna.trial import FrozenTrial, TrialState

    from trialbook.integrations.read_only import engine_options

# System attributes in the study: when a search began to track it, a trial's whole grid point, and the
# search for which a trial's result was left in an outbox.
SINCE, GRID_POINT, WAITS_FOR = "trialbook:since:{}", "trialbook:grid_point", "trialbook:waits_for"
_STATUSES = {
    TrialState.RUNNING: "started",
    TrialState.COMPLETE: "completed",
    TrialState.PRUNED: "pruned",
    TrialState.FAIL: "failed",
}


def load(storage: str, name: str | None = None) -> Study:
    """A study, read-only, from a database URL or a journal file. The name may be left out if the store holds one."""
    with reading("Optuna"):
        store = _database(storage) if "://" in storage else optuna.storages.JournalStorage(_journal(storage))
        names = optuna.get_all_study_names(store)
        if name is None and len(names) != 1:
            raise InvalidError(f"Name one of the store's {len(names)} studies with --study: {', '.join(names)}.")
        if name is not None and name not in names:
            raise NotFoundError(unknown("study", name, names))
        return optuna.load_study(study_name=name or names[0], storage=store)


def _database(url: str) -> optuna.storages.RDBStorage:
    store = optuna.storages.RDBStorage(url, engine_options("Optuna", url), skip_table_creation=True)
    weakref.finalize(store, store.engine.dispose)
    return store


def _journal(path: str) -> JournalFileBackend:
    if not Path(path).is_file():
        raise InvalidError(f"There is no Optuna store at {path}.")
    with open(path, "rb") as file:
        if file.read(1) != b"{":
            raise InvalidError(f"{path} is not an Optuna journal. For an SQLite file, write sqlite:///{path}.")
    return JournalFileBackend(path)


def _objective(study: Study, objective: int | str | None) -> int:
    numbers = range(len(study.directions))
    choices: dict[int | str | None, int] = {name: number for number in numbers for name in (number, str(number))}
    choices |= dict(zip(study.metric_names or (), numbers, strict=False))
    if objective is None and len(numbers) == 1:
        return 0
    if objective not in choices:
        listed = ", ".join(map(str, study.metric_names or numbers))
        raise InvalidError(f"Say which objective is the score, with objective= (--objective): {listed}.", "objective")
    return choices[objective]


@dataclass(frozen=True)
class Translation:
    """How one study's trials are written in a search. `sign` makes the study's best score the search's best."""

    study_name: str
    objective: int
    sign: int
    span: Span | None = None

    @classmethod
    def of(cls, study: Study, direction: str, objective: int | str | None, span: Span | None = None) -> Self:
        index = _objective(study, objective)
        agree = (study.directions[index] == StudyDirection.MINIMIZE) == (direction == "less")
        return cls(study.study_name, index, 1 if agree else -1, span)

    def _key(self, trial: FrozenTrial) -> str:
        return f"{self.study_name}/{trial.number}"

    def steps(self, study: Study) -> set[tuple[str, str]]:
        """The key and present status of each trial that has started."""
        stored = study.get_trials(deepcopy=False, states=tuple(_STATUSES))
        return {(self._key(trial), _STATUSES[trial.state]) for trial in stored}

    def facts(self, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None) -> dict[str, Any]:
        score = values[self.objective] if values and state.is_finished() else math.nan
        return {
            "key": self._key(trial),
            "params": {**_plain(trial.params), **trial.system_attrs.get(GRID_POINT, {})},
            "status": _STATUSES[state],
            "score": self.sign * score + 0.0 if math.isfinite(score) else None,
            "span": self.span,
        }

    def lacking(self, study: Study, search: Search | None) -> list[Result]:
        """What the search does not hold yet; with no search, everything. Enqueued trials have not been tried."""
        # The study is read first: a tracked trial is posted before it is finished there, so the ledger is no older.
        stored = study.get_trials(deepcopy=False, states=tuple(_STATUSES))
        rows: defaultdict[str, list[TrialRow]] = defaultdict(list)
        for row in search.recorded() if search and stored else ():
            rows[row.key].append(row)
        since = _live_since(study, search) if search and stored else stamps.LATEST
        found = (self._lacking(trial, rows, since, search) for trial in stored)
        return [trials.result(**facts) for facts in found if facts]

    def _lacking(
        self, trial: FrozenTrial, rows: dict[str, list[TrialRow]], since: int, search: Search | None
    ) -> dict[str, Any] | None:
        facts = self.facts(trial, trial.state, trial.values)
        own = rows[facts["key"]]
        if any(_covers(row, facts) for row in own):
            return None
        began = trial.datetime_start.astimezone(UTC).isoformat() if trial.datetime_start else None
        if search and trial.system_attrs.get(WAITS_FOR) == search.name:
            # The result is in another machine's outbox, perhaps with a series. Until it comes, the trial counts.
            return facts | {"status": "started", "score": None}
        started = [row.backfilled for row in own if row.status == "started"]
        backfilled = all(started) if started else began is None or stamps.first(began) < since
        return facts | {"backfilled": backfilled, "claimed_time": began}


def _plain(params: dict[str, Any]) -> dict[str, Any]:
    """Optuna lets any object be a categorical choice, and one with no JSON form must not cost a trial its record."""
    plain = {}
    for name, value in params.items():
        try:
            plain[name] = jsonable(value)
        except InvalidError:
            plain[name] = repr(value)
    return dict(hide_secrets(plain))


def _covers(row: TrialRow, facts: dict[str, Any]) -> bool:
    """A study's name may be used again, so a key alone does not prove that this is the same trial."""
    same = identity(row.params) == identity(facts["params"]) and row.score in (None, facts["score"])
    return same and facts["status"] in ("started", row.status)


def tracked_since(study: Study, search: Search) -> str | None:
    return study._storage.get_study_system_attrs(study._study_id).get(SINCE.format(search.name))


def _live_since(study: Study, search: Search) -> int:
    """A search of the same name in another ledger may have tracked the study before this one opened."""
    since = tracked_since(study, search)
    return max(map(stamps.first, (since, search.details().opened))) if since else stamps.LATEST
