"""What an import would cost for good, asked before anything is written."""

from contextlib import suppress

from trialbook.cli.output import book
from trialbook.cli.target import Target
from trialbook.client import previews
from trialbook.client.book import Book
from trialbook.errors import ConflictError, InvalidError, NotFoundError, TrialbookError
from trialbook.integrations.batches import Batch


def require_consent(ledger: Book, target: Target, dataset: str, batch: Batch) -> None:
    if not target.force and (warnings := _warnings(ledger, target, dataset, batch)):
        raise ConflictError(" ".join([*warnings, "Nothing was written. To import it even so, give --force."]), "force")


def of_dry_run(target: Target, batch: Batch) -> list[str]:
    """A dry run needs no ledger, and says so if it found none to ask."""
    try:
        ledger = book()
        return _warnings(ledger, target, _dataset(ledger, target), batch)
    except TrialbookError as error:
        return [f"It is not known whether this would void a holdout or merge datasets. {error}"]


def _dataset(ledger: Book, target: Target) -> str:
    if target.search:
        with suppress(NotFoundError):
            return ledger.search(target.search).details().dataset
    return target.dataset or only_dataset(ledger, target) or target.search or "a new dataset"


def only_dataset(ledger: Book, target: Target) -> str | None:
    """Leaving the option out must not be a way to escape the data's history."""
    names = [] if target.new_dataset else [dataset.name for dataset in ledger.datasets()]
    if len(names) > 1:
        raise InvalidError(
            f"Say which data the trials ran on with --dataset: {', '.join(map(repr, names))}. "
            "For other data, give --new-dataset.",
            "dataset",
        )
    return names[0] if names else None


def _warnings(ledger: Book, target: Target, dataset: str, batch: Batch) -> list[str]:
    where = {"dataset": dataset, "new_dataset": target.new_dataset, "search": target.search}
    return previews.ask(ledger.connection, batch.results, **where)
