"""A figure that cannot be computed is an answer with a reason, not a failure."""

from collections.abc import Callable
from typing import TypeVar

from pydantic import ValidationError

from trialbook.errors import UnavailableError
from trialbook.schema.replies import Unavailable

T = TypeVar("T")


def or_unavailable(compute: Callable[[], T]) -> T | Unavailable:
    """The result, or the reason that there is none."""
    try:
        return compute()
    except UnavailableError as error:
        return Unavailable(reason=str(error))
    except ValidationError as error:
        if any(fault["type"] != "finite_number" for fault in error.errors()):
            raise
        return Unavailable(reason="It is not a finite number on this input.")


def need(result: T | Unavailable) -> T:
    """The result, for a figure that is unavailable without it, and for the same reason."""
    if isinstance(result, Unavailable):
        raise UnavailableError(result.reason)
    return result
