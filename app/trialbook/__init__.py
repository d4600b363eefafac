"""A research-record ledger: every trial on an append-only log, every winner judged against all of them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from trialbook.errors import TrialbookError

if TYPE_CHECKING:
    from trialbook import stats
    from trialbook.audit.replay import replay
    from trialbook.audit.verify import verify
    from trialbook.client.book import Book, connect
    from trialbook.client.reports import Report
    from trialbook.client.search import Search

__all__ = ["Book", "Report", "Search", "TrialbookError", "connect", "replay", "stats", "verify"]
# Loaded on first use, so that `import trialbook` costs nothing.
_HOMES = {
    "Book": "client.book",
    "connect": "client.book",
    "Report": "client.reports",
    "Search": "client.search",
    "replay": "audit.replay",
    "verify": "audit.verify",
}


def __getattr__(name: str) -> Any:
    if name == "stats":
        return import_module("trialbook.stats")
    if name in _HOMES:
        return getattr(import_module(f"trialbook.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'trialbook' has no attribute {name!r}")
