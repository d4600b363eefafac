"""A frame or file as a revision of its dataset."""

from collections.abc import Mapping
from typing import Any

from trialbook.client import frames, provenance
from trialbook.client.params import jsonable
from trialbook.record import stamps


def revision_of(data: Any, facts: Mapping[str, Any]) -> dict[str, Any]:
    times = frames.row_times(data) if frames.library(data) else None
    dated = times[times >= stamps.EARLIEST] if times is not None else ()
    span = dict(zip(("start", "end"), stamps.ends(dated), strict=True)) if len(dated) else {}
    return {"content_sha256": provenance.content_hash(data), **span, **jsonable(facts)}
