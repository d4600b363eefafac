"""An entry's bytes, and the format that they are stamped with."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from trialbook.errors import UnknownVersionError, VerificationError
from trialbook.record import canonical
from trialbook.record.entries import Body, Entry, Trial
from trialbook.record.tree import leaf_hash

# The format in which each kind is written. Raise it when the kind gains a field, so that earlier releases ask for an
# upgrade. A kind starts at the newest format.
FORMATS = {
    "trial": 1,
    "dataset": 1,
    "link": 1,
    "revision": 1,
    "search": 2,
    "amendment": 2,
    "retraction": 1,
    "note": 1,
    "selection": 2,
    "holdout": 1,
    "deposit": 1,
    "exposure": 2,
    "outcome": 2,
    "void": 2,
    "ruling": 2,
    "forward": 2,
    "forward_returns": 2,
    "forward_end": 2,
    "placebo": 2,
    "placebo_run": 2,
}


@dataclass(frozen=True)
class _AnyBody:
    """All that a body of a later release is sure to have."""

    kind: str


_OUTLINE = TypeAdapter(Entry[_AnyBody])
_TRIAL = TypeAdapter(Trial)
_ENTRY: TypeAdapter[Entry[Body]] = TypeAdapter(Entry[Annotated[Body, Field(discriminator="kind")]])


def body_bytes(body: Body) -> bytes:
    if isinstance(body, Trial):
        return canonical.dumps(_TRIAL.dump_python(body, mode="json", exclude_defaults=True))
    return canonical.dumps(body.model_dump(mode="json"))


def envelope(author: str, time: str, idempotency_key: str | None) -> Callable[[str, bytes, int], bytes]:
    """A function from a kind, a canonical body made before the log is locked, and a position to a canonical entry."""
    key = b',"idempotency_key":' + canonical.dumps(idempotency_key) if idempotency_key else b""
    before, after = b'{"author":%b,"body":' % canonical.dumps(author), b',"time":%b}' % canonical.dumps(time)

    def wrap(kind: str, body: bytes, position: int) -> bytes:
        return b'%b%b,"format":%d%b,"position":%d%b' % (before, body, FORMATS[kind], key, position, after)

    return wrap


def parse(data: bytes, position: int) -> Entry[Body]:
    """The entry that belongs at `position`."""
    try:
        plain = canonical.is_plain(data)
        entry = _ENTRY.validate_json(data) if plain else _ENTRY.validate_python(canonical.loads(data))
    except (ValueError, RecursionError):
        with suppress(ValidationError):
            outline = _OUTLINE.validate_json(data)
            _require_known(outline.body.kind, outline.format, position)
        raise VerificationError(f"Entry {position} is not a well-formed entry.") from None
    _require_known(entry.body.kind, entry.format, position)
    if entry.position != position:
        raise VerificationError(f"Entry {entry.position} stands where entry {position} belongs.")
    return entry


def _require_known(kind: str, format: int, position: int) -> None:
    if kind not in FORMATS or format > FORMATS[kind]:
        raise UnknownVersionError(
            f"Entry {position} is a {kind[:40]!r} of format {format}, which this release lacks. Upgrade trialbook."
        )


def parse_checked(data: bytes, leaf: bytes, position: int) -> Entry[Body]:
    """The same for an entry that was stored beside its leaf hash."""
    if leaf_hash(data) != leaf:
        raise VerificationError(f"Entry {position} was changed: its bytes do not have its leaf hash.")
    return parse(data, position)
