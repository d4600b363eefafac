"""A protocol's fields as they are posted."""

import os
from collections.abc import Mapping
from typing import Any

from trialbook.client import frames
from trialbook.client.params import jsonable
from trialbook.errors import InvalidError


def terms(protocol: Mapping[str, Any]) -> dict[str, Any]:
    """A benchmark may be a series, and factors a table or a file."""
    forms = {"benchmark": benchmark_json, "factors": factors_json}
    return dict(jsonable({name: forms[name](term) if name in forms else term for name, term in protocol.items()}))


def benchmark_json(benchmark: Any) -> Any:
    if not hasattr(benchmark, "__len__") or isinstance(benchmark, Mapping):
        return benchmark
    name = getattr(benchmark, "name", None)
    return frames.as_json(benchmark) | {"name": name if isinstance(name, str) and name else None}


def factors_json(factors: Any) -> Any:
    """From a frame, one series, an array, a mapping from names to series, or a file."""
    if factors is None or (isinstance(factors, Mapping) and "columns" in factors):
        return factors
    names, table = factor_table(factors)
    columns = dict(zip(names, map(frames.json_values, table.values), strict=True))
    return {"dates": frames.json_dates(table.calendar), "columns": columns}


def factor_table(factors: Any) -> tuple[list[str], frames.Columns]:
    if isinstance(factors, Mapping):
        import pandas as pd

        factors = pd.DataFrame(factors)
    elif isinstance(factors, str | os.PathLike):
        factors = _read(factors)
    table = frames.read(factors)
    labels = table.labels or [getattr(factors, "name", None)] * len(table.values)
    names = [str(label).strip() if label else f"factor {number}" for number, label in enumerate(labels, 1)]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InvalidError(f"Two factors are both named {repeated[0]!r}. Rename one.", "factors")
    return names, table


def _read(path: str | os.PathLike[str]) -> Any:
    from trialbook.importers import read_factors

    try:
        return read_factors(path)
    except InvalidError as error:
        hint = "In Python, pass the frame from trialbook.importers.read_factors(path, percent=True) or read_columns."
        raise InvalidError(f"Factors: {error} {hint}", "factors") from None
