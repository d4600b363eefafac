"""A research-record ledger: every trial on an append-only log, every winner judged against all of them."""

import gc
import sys
from importlib import import_module
from types import ModuleType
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


def _load(module: str) -> ModuleType:
    """What an import makes lives for good, and searching it for garbage would add a tenth to its time."""
    if (name := f"trialbook.{module}") in sys.modules:
        return import_module(name)  # It waits for another thread that is still importing.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        return import_module(name)
    finally:
        if not gc.get_freeze_count():  # Together these move it to the oldest generation unread.
            gc.freeze()
            gc.unfreeze()
        if was_collecting:
            gc.enable()


def __getattr__(name: str) -> Any:
    if name == "stats":
        return _load("stats")
    if name in _HOMES:
        return getattr(_load(_HOMES[name]), name)
    raise AttributeError(f"module 'trialbook' has no attribute {name!r}")
