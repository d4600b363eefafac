"""Reaching another tool's store, with a clear message when it cannot be read."""

from collections.abc import Iterator
from contextlib import contextmanager

from trialbook.client.secrets import hide_secrets
from trialbook.errors import InvalidError, TrialbookError


@contextmanager
def reading(tool: str) -> Iterator[None]:
    """Faults of a store, which may be any of its drivers' errors, become `InvalidError`."""
    try:
        yield
    except TrialbookError:
        raise
    except Exception as error:
        reason = hide_secrets(str(error).partition("\n")[0])
        raise InvalidError(f"The {tool} store cannot be read: {type(error).__name__}: {reason}") from error
