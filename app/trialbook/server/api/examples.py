"""The examples of the API's description: one story, which works from the top in any project.

Entry 1 is never a trial, a selection or a test, so an id of 1 can stand for the one that the story last made.
"""

import math
from calendar import monthrange
from typing import Any, NamedTuple

_PROJECT = "/v1/projects/{project}"
# The name in a path, by what it names.
_NAMES = {"searches": "example", "datasets": "example-data", "holdouts": "example-holdout", "keys": "example-key"}
_REVISION = "ee" * 32


def _months(first_year: int, years: int, phase: float = 0.0) -> tuple[list[str], list[float]]:
    """Month ends, with made-up returns."""
    months = [(first_year + month // 12, 1 + month % 12) for month in range(12 * years)]
    dates = [f"{year}-{month:02}-{monthrange(year, month)[1]}" for year, month in months]
    return dates, [round(0.012 + 0.03 * math.sin(phase + year + month**2), 4) for year, month in months]


class Step(NamedTuple):
    """A request with a body."""

    route: str
    body: dict[str, Any]
    method: str = "post"


_DATES, _VALUES = _months(2015, 3)
_SEALED_DATES, _SEALED_VALUES = _months(2019, 2)
_TRIALS = [
    {"key": "5/50", "params": {"fast": 5, "slow": 50}, "values": _VALUES},
    {
        "key": "10/50",
        "params": {"fast": 10, "slow": 50},
        "summary": {"annual_sharpe": 0.1, "observations": 36},
        "revision": _REVISION,
    },
    {"key": "20/50", "params": {"fast": 20, "slow": 50}, "status": "failed", "error": "ZeroDivisionError"},
]
_SPACE = {"grid": {"fast": [5, 10, 20], "slow": [50, 100, 200]}}
# By the section that shows them. Within one, the routes that are not listed come after those that are.
_STORY = {
    "datasets": [
        Step(
            "/datasets/{name}/revisions",
            {"content_sha256": _REVISION, "start": "2015-01-01", "end": "2018-12-31", "new_dataset": True},
        ),
        Step("/datasets", {"name": "example-copy"}),
        Step("/datasets/{name}/links", {"to": "example-copy", "reason": "Another vendor's prices."}),
        Step("/datasets/{name}/reserve", {"reserve": 0.2}),
    ],
    "searches": [
        Step("/searches", {"name": "example", "dataset": "example-data", "periods_per_year": 12, "space": _SPACE}),
        Step("/searches/{name}/amendments", {"reason": "Stricter.", "changes": {"alpha": 0.01}}),
        Step("/searches/{name}/notes", {"text": "An example from the API's documentation."}),
    ],
    "trials": [
        Step("/searches/{name}/trials", {"dates": _DATES, "trials": _TRIALS}),
        Step("/searches/{name}/lookups", {"params": {"fast": 5, "slow": 50}}),
    ],
    "reports": [Step("/searches/{name}/selections", {})],
    "holdouts": [
        Step(
            "/holdouts",
            {"name": "example-holdout", "dataset": "example-data", "start": "2019-01-01", "end": "2020-12-31"},
        ),
        Step("/holdouts/{name}/data", {}, "put"),
        Step("/holdouts/{name}/exposures", {"selection": 1}),
        Step(
            "/exposures/{id}/results", {"dates": _SEALED_DATES, "trials": [{"key": "5/50", "values": _SEALED_VALUES}]}
        ),
    ],
    "forward tests": [
        Step("/forward-tests", {"selection": 1}),
        Step("/forward-tests/{id}/returns", {"dates": ["2024-01-31", "2024-02-29"], "values": [0.0041, -0.0017]}),
        Step("/forward-tests/{id}/end", {"reason": "It was only an example."}),
    ],
    "placebos": [
        Step("/searches/{name}/placebos", {"data": "prices", "dates": _DATES, "values": _VALUES}),
        Step("/placebos/{id}/runs", {"seed": 1, "dates": _DATES, "values": _months(2015, 3, phase=1)[1]}),
    ],
    "claims": [],
    "corrections": [
        Step("/previews", {"dataset": "example-data", "spans": [{"start": "2018-01-01", "end": "2018-12-31"}]}),
        Step("/rulings", {"holdout": "example-data-reserve", "reason": "The summary's script reads no date of 2018."}),
        Step("/searches/{name}/retractions", {"key": "10/50", "reason": "It left out costs."}),
        Step("/searches/{name}/voids", {"reason": "The signal saw the next day's price."}),
    ],
    "log": [],
    "administration": [
        Step("/v1/projects", {"name": "example"}),
        Step("/v1/keys", {"name": "example-key", "role": "reader", "project": "example"}),
    ],
}


def add_to(document: dict[str, Any]) -> None:
    """Give each body and required parameter of an OpenAPI document its example, and put the routes in their order."""
    paths, told = document["paths"], []
    for section, steps in _STORY.items():
        for step in steps:
            told.append(path := step.route if step.route.startswith("/v1/") else _PROJECT + step.route)
            operation = paths[path][step.method]
            operation["tags"] = [section]
            if as_json := operation["requestBody"]["content"].get("application/json"):
                as_json["example"] = step.body
    document["paths"] = {path: paths[path] for path in (*told, *paths)}
    document["tags"] = [{"name": section} for section in _STORY]
    for path, operations in paths.items():
        for operation in operations.values():
            operation["tags"] = operation["tags"][-1:] if operation["tags"][-1] in _STORY else operation["tags"][:1]
            for parameter in operation.get("parameters", ()):
                if parameter.get("required"):
                    parameter["example"] = _parameter(path, parameter["name"])


def _parameter(path: str, name: str) -> str | int:
    if name == "name":
        return _NAMES[path.partition("/{name}")[0].rpartition("/")[2]]
    return "default" if name == "project" else 1
