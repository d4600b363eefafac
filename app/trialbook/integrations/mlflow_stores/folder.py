"""Runs from an `mlruns` folder: a folder for each experiment, and in it one for each run."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import yaml

from trialbook.errors import InvalidError
from trialbook.integrations.mlflow_stores.runs import COMMIT_TAG, Run, find_experiment

_META = "meta.yaml"
_STATUSES = {1: "RUNNING", 2: "SCHEDULED", 3: "FINISHED", 4: "FAILED", 5: "KILLED"}


def read_runs(tracking_uri: str, experiment: str) -> list[Run]:
    root = Path(url2pathname(urlsplit(tracking_uri).path) if tracking_uri.startswith("file:") else tracking_uri)
    if not root.is_dir():
        hint = f" For an SQLite file, write sqlite:///{root}." if root.is_file() else ""
        raise InvalidError(f"There is no MLflow store at {root}.{hint}")
    folders = {folder.name: folder for folder in (*_described(root), *_described(root / ".trash"))}
    names = {number: str(_meta(folder).get("name")) for number, folder in folders.items()}
    return [_run(folder) for folder in _described(folders[find_experiment(experiment, names)])]


def _described(parent: Path) -> list[Path]:
    return [meta.parent for meta in parent.glob(f"*/{_META}")]


def _meta(folder: Path) -> dict[str, Any]:
    meta = yaml.safe_load((folder / _META).read_bytes())
    return meta if isinstance(meta, dict) else {}


def _run(folder: Path) -> Run:
    """A run whose description is lost, as when its process is killed, still counts: as unfinished."""
    meta = _meta(folder)
    artifacts = folder / "artifacts"  # The description's own path is stale if the store has been moved.
    is_here = artifacts.is_dir() and any(artifacts.iterdir())
    return Run(
        id=folder.name,
        status=_STATUSES.get(meta.get("status", 1), "RUNNING"),
        deleted=meta.get("lifecycle_stage") == "deleted",
        start_time=meta.get("start_time"),
        user=meta.get("user_id"),
        commit=_texts(folder / "tags").get(COMMIT_TAG),
        artifact_uri=artifacts.resolve().as_uri() if is_here else meta.get("artifact_uri"),
        params=_texts(folder / "params"),
        metrics={name: _last(history) for name, history in _texts(folder / "metrics").items() if history.strip()},
    )


def _texts(folder: Path) -> dict[str, str]:
    """A file for each name, in folders if the name has slashes."""
    found = (file for file in folder.rglob("*") if file.is_file() and file.name != ".DS_Store")
    return {file.relative_to(folder).as_posix(): file.read_text(encoding="utf-8") for file in found}


def _last(history: str) -> float:
    """Each line has a time, a value and a step. The last value is that of the highest step, then the latest time."""
    points = ([*line.split(), "0"][:3] for line in history.splitlines() if line.strip())
    return max((int(step), int(time), float(value)) for time, value, step in points)[-1]
