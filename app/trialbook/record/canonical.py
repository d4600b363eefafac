"""RFC 8785 canonical JSON, extended so that large integers and large floats both round-trip.

The RFC has only doubles and writes those from 2^53 to 1e21 without a point. So a bare integer beyond
2^53 is always a float here, and a true integer of that size is written as `{"$int": "digits"}`.
"""

import json
import re
from typing import Any

import rfc8785

INTEGER_TAG = "$int"
_SAFE = 2**53 - 1
_LONG_NUMBER = re.compile(rb"[:,\[]-?\d{16}")
# The standard library is three times as fast, and writes ASCII text and all but these numbers as the RFC does.
_compact = json.JSONEncoder(sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False).encode
_SPELLED_OTHERWISE = re.compile(r"[:,\[]-?(?:\d{16}|\d+\.0[,\]}]|[\d.]+e)")


def dumps(value: Any) -> bytes:
    """The canonical bytes of a JSON value."""
    if (text := _compact(value)).isascii() and not _SPELLED_OTHERWISE.search(f"[{text}]"):
        return text.encode()
    try:
        return rfc8785.dumps(value)
    except rfc8785.IntegerDomainError:
        return rfc8785.dumps(_tag(value))


def loads(data: bytes) -> Any:
    """The inverse of `dumps`."""
    return json.loads(data, parse_int=_number, object_hook=_untag)


def is_plain(data: bytes) -> bool:
    """Whether any JSON parser reads this object as `loads` does."""
    return b'"$int"' not in data and not _LONG_NUMBER.search(data)


def _tag(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _tag(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_tag(item) for item in value]
    if isinstance(value, int) and abs(value) > _SAFE:
        return {INTEGER_TAG: str(value)}
    return value


def _untag(value: dict[str, Any]) -> Any:
    return int(str(value[INTEGER_TAG])) if value.keys() == {INTEGER_TAG} else value


def _number(digits: str) -> int | float:
    return int(digits) if abs(int(digits)) <= _SAFE else float(digits)
