"""What to install when a library is missing: an extra, another tool, or the parts that trialbook-client leaves out."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from trialbook.errors import SetupError

Part = Literal["everything", "files", "mcp", "optuna", "mlflow", "dask", "scikit-learn"]
FULL, CLIENT = "trialbook", "trialbook-client"


class MissingExtraError(SetupError, ImportError):
    """An optional library is not installed."""


@contextmanager
def needed(part: Part = "everything") -> Iterator[None]:
    """Around imports: a missing library becomes one message that names the install."""
    try:
        yield
    except ModuleNotFoundError as error:
        library = (error.name or "a library").partition(".")[0]
        raise MissingExtraError(f"This needs {library}, which is not installed. {_remedy(part)}") from None


def distribution() -> str:
    """Which of the two is installed."""
    from importlib.metadata import distributions

    return CLIENT if any(distributions(name=CLIENT)) else FULL


def _remedy(part: Part) -> str:
    installed = distribution()
    if part == "scikit-learn":
        return f"Run `pip install {part}`."
    if installed == FULL and part in ("everything", "files"):
        return "Install it with pip, or install trialbook again with its dependencies."
    if part == "everything":
        # Both hold the same files, so removing one later would break the other.
        return (
            f"{CLIENT} leaves out the statistics, replay and the servers. For those, run `pip uninstall {CLIENT}`, "
            f"then install the full {FULL}: `pip install` its checkout's path or its git URL."
        )
    return f"Run `pip install '{installed}[{part}]'`."
