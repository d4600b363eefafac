"""Where a result came from: the hash of its data, and the commit of its code."""

import hashlib
import json
import os
import subprocess
from typing import Any

import numpy as np

from trialbook.client.frames import library
from trialbook.errors import InvalidError


def content_hash(data: Any) -> str:
    """SHA-256 of a file's bytes, or of every name and cell of a frame or array, however it lies in memory."""
    if isinstance(data, str | os.PathLike):
        with open(data, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    if isinstance(data, bytes):
        return hashlib.sha256(data).hexdigest()
    digest = hashlib.sha256()
    for name, column in _columns(data):
        digest.update(json.dumps([str(name), len(column)]).encode())
        digest.update(_cells(column))
    return digest.hexdigest()


def _columns(data: Any) -> list[tuple[Any, Any]]:
    if library(data) == "polars":
        columns = data.get_columns() if hasattr(data, "schema") else [data]
        return [(column.name, column.to_numpy()) for column in columns]
    if library(data) == "pandas":
        frame = data.to_frame() if data.ndim == 1 else data
        counting = frame.index.name is None and np.array_equal(frame.index, np.arange(len(frame)))
        levels = [] if counting else [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
        named = [*((level.name, level) for level in levels), *frame.items()]
        return [(name, cells.to_numpy("datetime64[ns]" if cells.dtype.kind == "M" else None)) for name, cells in named]
    if not isinstance(data, np.ndarray):
        raise InvalidError("Data is a file's path, bytes, a pandas or Polars frame, or a NumPy array.", "data")
    return [(data.shape, data.ravel())]


def _cells(column: Any) -> bytes:
    if column.dtype.kind == "f":
        return b"f" + np.where(np.isnan(column), np.nan, column).astype("<f8").tobytes()
    if column.dtype.kind in "iub":
        return b"i" + bytes(column.astype("<i8").tobytes())
    if column.dtype.kind == "M":
        return b"t" + bytes(column.astype("<M8[ns]").tobytes())
    return json.dumps(
        column.tolist(), default=lambda cell: cell.tolist() if isinstance(cell, np.ndarray) else str(cell)
    ).encode()


def code_version() -> str | None:
    """The working directory's commit, with `+dirty` if the tree differs from it. None outside git."""
    command = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch"]
    try:
        lines = subprocess.run(command, capture_output=True, check=True, timeout=30).stdout.splitlines()
    except (OSError, subprocess.SubprocessError):
        return None
    commit = next(line.split()[-1].decode() for line in lines if line.startswith(b"# branch.oid"))
    return commit + ("+dirty" if any(not line.startswith(b"#") for line in lines) else "")
