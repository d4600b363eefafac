"""What an import needs of a run, whichever kind of store holds it."""

from collections.abc import Mapping
from dataclasses import dataclass

from trialbook.errors import InvalidError, NotFoundError
from trialbook.record.history import unknown

COMMIT_TAG = "mlflow.source.git.commit"


@dataclass(frozen=True, kw_only=True)
class Run:
    """`start_time` is in milliseconds since 1970, and `metrics` has each one's last value."""

    id: str
    status: str
    deleted: bool
    start_time: int | None
    user: str | None
    commit: str | None
    artifact_uri: str | None
    params: Mapping[str, str]
    metrics: Mapping[str, float]


def find_experiment(wanted: str, names: Mapping[str, str]) -> str:
    """The id of the experiment with this name, or else with this id. `names` is by id."""
    named = [number for number, name in names.items() if name == wanted]
    if len(named) > 1:
        raise InvalidError(f"Several experiments are named {wanted!r}. Give one's id: {', '.join(named)}.")
    if not named and wanted not in names:
        raise NotFoundError(unknown("experiment", wanted, list(names.values())))
    return named[0] if named else wanted
