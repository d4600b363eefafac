"""Parameters as JSON, and the key that they give a trial."""

import logging
import math
import re
from collections.abc import Mapping, Sequence
from functools import partial
from hashlib import sha256
from itertools import product
from typing import Any

import numpy as np
from pydantic_core import PydanticSerializationError, from_json, to_json

from trialbook.client.frames import Columns
from trialbook.client.secrets import hide_secrets, may_hold_secrets
from trialbook.errors import InvalidError
from trialbook.record import canonical

logger = logging.getLogger("trialbook")
_TOKEN = re.compile(r"(?:(?<![^\W_])-)?\d+(?:\.\d+)?|[^\W\d_]+")
_LONGEST_KEY = 200
_LARGEST_GRID = 100_000
_WORD = re.compile(r"(?!true$|false$|null$)[A-Za-z_][\w.-]*")


def _fallback(named: dict[str, Any], value: Any) -> Any:
    """`named` holds the functions and classes met so far, by name."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        return str(value)
    if isinstance(value, np.generic | np.ndarray):
        # Through its shortest decimal, so that 0.1 in 32 bits is 0.1.
        narrow = value.dtype in (np.float16, np.float32)
        return (value.astype(str).astype(np.float64) if narrow else value).tolist()
    if isinstance(value, range):
        return list(value)
    if not (name := getattr(value, "__qualname__", None)):
        raise TypeError(f"{type(value).__name__} has no stable form; pass a name for it")
    made = "<lambda>" in name or ("<locals>" in name and getattr(value, "__closure__", None))
    if made or named.setdefault(name, value) != value:
        raise TypeError(
            f"{name} would name several functions. Give each a name as text, such as "
            '{"signal": "fast"}, and look the function up by that name'
        )
    return name


def jsonable(value: Any, hide: bool = True) -> Any:
    """NumPy values become plain, infinities text, and functions and classes their names. `hide` hides secrets."""
    try:
        json = to_json(value, fallback=partial(_fallback, {}), inf_nan_mode="strings")
        return hide_secrets(from_json(json)) if hide and may_hold_secrets(json) else from_json(json)
    except (PydanticSerializationError, TypeError, ValueError) as error:
        raise InvalidError(f"Parameters must be JSON values: {error}.", "params") from None


def _spelled(value: Any) -> str:
    return value if isinstance(value, str) and _WORD.fullmatch(value) else canonical.dumps(value).decode()


def default_key(params: Mapping[str, Any]) -> str:
    """Such as `fast=5,slow=50`. Different parameters give different keys."""
    key = ",".join(f"{_spelled(name)}={_spelled(params[name])}" for name in sorted(params)) or "{}"
    return key if len(key) <= _LONGEST_KEY else f"{key[: _LONGEST_KEY - 25]}#{sha256(key.encode()).hexdigest()[:24]}"


def name_columns(columns: Columns, params: Any, space: Mapping[str, Any] | None) -> list[tuple[str, Any]]:
    """Each column's key and parameters. With parameters the key comes from them, as in `search.trial`."""
    labels: Sequence[Any] = list(range(len(columns.values))) if columns.labels is None else columns.labels
    if params is None and columns.levels and all(columns.levels):
        params = [
            dict(zip(columns.levels, label if len(columns.levels) > 1 else [label], strict=True)) for label in labels
        ]
    elif isinstance(params, Mapping):
        if missing := [label for label in labels if label not in params]:
            raise InvalidError(f"params has nothing for column {missing[0]!r}.", "params")
        params = [params[label] for label in labels]
    if params is None:
        return list(zip(map(str, labels), _from_space(columns, space) if space else [None] * len(labels), strict=True))
    if len(params := jsonable(params)) != len(labels):
        raise InvalidError(f"There are {len(params)} sets of parameters for {len(labels)} columns.", "params")
    return [(default_key(candidate), candidate) for candidate in params]


def _from_space(columns: Columns, space: Mapping[str, Any]) -> list[Any]:
    """The candidate that each label spells, or for columns without labels, the candidates in order."""
    grid, count = space.get("grid") or {}, len(columns.values)
    candidates = space.get("candidates") or []
    if grid and math.prod(map(len, grid.values())) <= max(count, _LARGEST_GRID):
        candidates = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    if columns.labels is not None and None not in (spelled := _spelled_by(columns.labels, candidates)):
        return spelled
    if len(candidates) == count and len(grid) <= 1 and columns.labels in (None, list(range(count))):
        return list(candidates)
    logger.warning("The columns do not name the space's candidates, so they fall outside it. Pass params= to say.")
    return [None] * count


def _spelled_by(labels: Sequence[Any], candidates: Sequence[Mapping[str, Any]]) -> list[Any]:
    """A label such as `ma_5_50` spells the one candidate, if there is just one, that has exactly those values."""
    keys = {default_key(candidate): candidate for candidate in candidates}
    by_tokens: dict[tuple[str, ...], Any] = {}
    for candidate in keys.values():
        tokens = tuple(sorted(_TOKEN.findall(" ".join(map(_spelled, candidate.values())))))
        by_tokens[tokens] = None if tokens in by_tokens else candidate
    known = {token for tokens in by_tokens for token in tokens}
    spellings = (
        sorted(token for token in _TOKEN.findall(str(label)) if token in known or not token.isalpha())
        for label in labels
    )
    return [
        keys.get(str(label)) or by_tokens.get(tuple(tokens)) for label, tokens in zip(labels, spellings, strict=True)
    ]
