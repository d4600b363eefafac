"""A look at a holdout."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from trialbook.client import backlog, frames
from trialbook.client.connection import Connection, path
from trialbook.errors import InvalidError
from trialbook.schema.holdouts import Confirmation, Exposure
from trialbook.schema.reports import Selection


@dataclass(frozen=True)
class Look:
    """An exposure that is already on the record."""

    _connection: Connection
    exposure: Exposure

    @property
    def id(self) -> int:
        return self.exposure.id

    @property
    def confirmatory(self) -> bool:
        return self.exposure.confirmatory

    def data(self) -> bytes:
        """What the steward deposited."""
        return self._connection.get(path("exposures", self.id, "data"))

    def record(self, results: Any, dates: Any = None, benchmark: Any = None) -> Confirmation:
        """Test the winner's series on the sealed dates, or a mapping from each selected key to its series."""
        backlog.settle(self._connection)
        if not isinstance(results, Mapping):
            selection = self._connection.get(path("selections", self.exposure.selection or 0))
            results = {Selection.model_validate_json(selection).selected[0].key: results}
        given = [*results.values(), *([] if benchmark is None else [benchmark])]
        series = [frames.as_json(one, dates) for one in given]
        if not series[0]["dates"] or any(one["dates"] != series[0]["dates"] for one in series):
            raise InvalidError("A look's series need dates, and all the same ones.", "dates")
        body = {
            "dates": series[0]["dates"],
            "trials": [{"key": key, "values": one["values"]} for key, one in zip(results, series, strict=False)],
            "benchmark": None if benchmark is None else series[-1]["values"],
        }
        return Confirmation.model_validate_json(self._connection.post(path("exposures", self.id, "results"), body))
