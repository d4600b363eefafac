"""Reaching another tool's library and its store, with a clear message when either is not there."""

from collections.abc import Iterator
from contextlib import contextmanager

from trialbook.client.secrets import hide_secrets
from trialbook.errors import InvalidError, SetupError, TrialbookError


class MissingExtraError(SetupError, ImportError):
    """An optional library is not installed."""


@contextmanager
def extra(name: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(f"This needs {name} ({error}). Run `pip install 'trialbook[{name}]'`.") from None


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
