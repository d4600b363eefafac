"""Reading a list that the ledger gives in pages."""

from collections.abc import Callable
from typing import Any, TypeVar

from trialbook.schema.replies import Page

T = TypeVar("T")
# The most that the ledger gives at once.
_LARGEST = 10_000


def every(
    model: type[Page[T]], read: Callable[..., bytes], size: int = _LARGEST, most: int | None = None, **query: Any
) -> list[T]:
    """The rows of one position, however the log grows meanwhile. `read` takes a page's query."""
    rows: list[T] = []
    while True:
        limit = size if most is None else min(size, most - len(rows))
        page = model.model_validate_json(read(offset=len(rows), limit=limit, **query))
        rows.extend(page.items)
        query["position"] = page.position
        if len(rows) >= min(page.total, most or page.total):
            return rows
