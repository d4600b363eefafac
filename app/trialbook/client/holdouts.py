"""A look at a holdout."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from trialbook.client import backlog, frames
from trialbook.client.connection import Connection, path
from trialbook.client.protocols import factors_json
from trialbook.errors import InvalidError
from trialbook.schema.claims import Plan
from trialbook.schema.holdouts import Confirmation, Exposure, OpenedLook
from trialbook.schema.reports import Selection


@dataclass(frozen=True)
class Look:
    """An exposure that is already on the record. `plan` says what it can show."""

    _connection: Connection
    exposure: Exposure
    plan: Plan | None = None

    @property
    def id(self) -> int:
        return self.exposure.id

    @property
    def confirmatory(self) -> bool:
        return self.exposure.confirmatory

    def data(self) -> bytes:
        """What the steward deposited."""
        return self._connection.get(path("exposures", self.id, "data"))

    def record(
        self, results: Any, dates: Any = None, benchmark: Any = None, ended: str | None = None, factors: Any = None
    ) -> Confirmation:
        """Test the winner's series on the sealed dates, or a mapping from each selected key to its series.

        `benchmark` and `factors` continue the search's, if those lack these dates. `ended` says why the series stops
        before the range does.
        """
        backlog.settle(self._connection)
        if not isinstance(results, Mapping):
            results = {self.selection().selected[0].key: results}
        series = [frames.as_json(one, dates) for one in results.values()]
        if not series[0]["dates"] or any(one["dates"] != series[0]["dates"] for one in series):
            raise InvalidError("A look's series need dates, and all the same ones.", "dates")
        against = {} if benchmark is None else frames.as_json(benchmark)
        body = {
            "dates": series[0]["dates"],
            "trials": [{"key": key, "values": one["values"]} for key, one in zip(results, series, strict=False)],
            "benchmark": against.get("values"),
            "benchmark_dates": against.get("dates"),
            "factors": factors_json(factors),
            "ended": ended,
        }
        return Confirmation.model_validate_json(self._connection.post(path("exposures", self.id, "results"), body))

    def selection(self) -> Selection:
        return Selection.model_validate_json(self._connection.get(path("selections", self.exposure.selection or 0)))


class Confirmations(list[Confirmation]):
    """One for each selection of a shared look, in order."""

    @property
    def verdict(self) -> str:
        """The first selection's."""
        return self[0].verdict

    @property
    def verdicts(self) -> list[str]:
        return [confirmation.verdict for confirmation in self]


class SharedLook(list[Look]):
    """One look for several selections. Each is a `Look`, whose results its own author may post."""

    @property
    def confirmatory(self) -> bool:
        return all(look.confirmatory for look in self)

    @property
    def plan(self) -> Plan | None:
        """For the first selection."""
        return self[0].plan

    def data(self) -> bytes:
        return self[0].data()

    def record(self, results: Sequence[Any] | Mapping[Any, Any], dates: Any = None, **terms: Any) -> Confirmations:
        """Each selection's result, as `Look.record` takes it: in order, or by its id, its search or its picks' keys."""
        pairs = list(zip(self, self._in_order(results), strict=True))
        replies = [look.record(result, dates, **terms) for look, result in pairs]
        # A later result can carry an earlier one, and a retry reads the verdict as it now stands.
        settled = [look.record(result, dates, **terms) for look, result in pairs[:-1]]
        return Confirmations([*settled, replies[-1]])

    def _in_order(self, results: Sequence[Any] | Mapping[Any, Any]) -> Sequence[Any]:
        ordered = results
        if isinstance(results, Mapping):
            ids, searches = ([getattr(look.exposure, name) for look in self] for name in ("selection", "search"))
            ordered = _named(results, ids) or _named(results, searches) or self._by_key(results)
        if not isinstance(ordered, list | tuple) or len(ordered) != len(self):
            raise InvalidError(
                f"This look is for {len(self)} selections. Give a result for each: a list in their order, or a "
                "mapping from their ids.",
                "results",
            )
        return ordered

    def _by_key(self, results: Mapping[Any, Any]) -> list[Any]:
        keys = [[pick.key for pick in look.selection().selected] for look in self]
        if not _named(results, [key for group in keys for key in group]):
            return []
        return [{key: results[key] for key in group} for group in keys]


def _named(results: Mapping[Any, Any], names: list[Any]) -> list[Any]:
    """The results in the order of `names`, if those are distinct and are just what the mapping has."""
    return [results[name] for name in names] if len(names) == len(results) and set(names) == set(results) else []


def open_look(connection: Connection, holdout: str, selections: Sequence[int], look: int, force: bool) -> list[Look]:
    def ask(body: Mapping[str, Any]) -> Look:
        reply = connection.post(path("holdouts", holdout, "exposures"), {**body, "look": look, "force": force})
        opened = OpenedLook.model_validate_json(reply)
        return Look(connection, opened, opened.plan)

    # Asking again for one of them spends nothing, and gives its own plan.
    return [ask({"selections": selections}), *(ask({"selection": id}) for id in selections[1:])]
