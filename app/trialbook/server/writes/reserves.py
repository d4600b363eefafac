"""Setting a dataset's last dates aside before research on it begins."""

from trialbook.analysis.holdouts import exposures
from trialbook.errors import ConflictError, InvalidError
from trialbook.record import limits, stamps
from trialbook.record.entries import Body, Holdout
from trialbook.record.fields import Span
from trialbook.record.history import History
from trialbook.schema.posts import ReservePost
from trialbook.schema.reserves import reserve_name
from trialbook.server.drafts import Plan
from trialbook.server.writes.datasets import name_dataset


def reserve(dataset: str, post: ReservePost, history: History) -> Plan:
    return Plan([*name_dataset(history, dataset, post), *set_aside(history, dataset, post.reserve)])


def set_aside(history: History, dataset: str, asked: float | Span | None) -> list[Body]:
    """A dataset has one reserve, and the first stands: a rerun on longer data, or a colleague's, adds nothing."""
    if asked is None:
        return []
    name = reserve_name(dataset)
    if earlier := history.holdouts.get(name):
        if earlier.sealing.body.dataset != dataset:
            raise ConflictError(f"Holdout {name!r} is of other data. Seal these dates under another name.", "reserve")
        return []
    if len(name) > limits.NAME_LENGTH:
        raise InvalidError("The dataset's name is too long to name its reserve. Use a shorter one.", "dataset")
    span = asked if isinstance(asked, Span) else _last_share(history, dataset, asked)
    holdout = Holdout(name=name, dataset=dataset, start=span.start, end=span.end)
    if dataset in history.datasets:
        _require_unseen(history, holdout)
    return [holdout]


def _last_share(history: History, dataset: str, share: float) -> Span:
    revisions = history.datasets[dataset].revisions if dataset in history.datasets else []
    newest = revisions[-1].body if revisions else None
    if not (newest and newest.start and newest.end):
        raise InvalidError(
            "A share needs the data's dates. Post a revision with its start and end, or give the reserve's own.",
            "reserve",
        )
    first, last = stamps.first(newest.start), stamps.first(newest.end)
    start = last - int(share * (last - first))
    if last - first > stamps.DAY:
        start -= start % stamps.DAY
    if start <= first:
        raise InvalidError("That share leaves no dates for research. Reserve less.", "reserve")
    return Span(start=stamps.text(start), end=newest.end)


def _require_unseen(history: History, holdout: Holdout) -> None:
    remedy = "A steward can seal dates that no trial has used, or you can follow a selection forward."
    if any(log.first_result for log in history.datasets[holdout.dataset].searches):
        raise ConflictError(
            f"Dataset {holdout.dataset!r} has results, so it is too late to reserve. {remedy}", "reserve"
        )
    if exposures.is_exposed(history, holdout, history.size):
        raise ConflictError(f"{holdout.start} to {holdout.end} of this data have been seen. {remedy}", "reserve")
