"""Datasets, links and revisions."""

from trialbook.errors import InvalidError
from trialbook.record.entries import Body, Dataset, Entry, Link, Revision, RevisionFacts
from trialbook.record.history import IDENTICAL_SERIES, History, find, unknown
from trialbook.schema.posts import DatasetPost, LinkPost, Naming, RevisionPost
from trialbook.server.drafts import Plan


def require_dataset(history: History, name: str, field: str) -> None:
    if name not in history.datasets:
        raise InvalidError(unknown("dataset", name, history.datasets), field)


def name_dataset(history: History, name: str, naming: Naming) -> list[Body]:
    """Only a project's first dataset comes into being unasked, so that a typo cannot escape the history."""
    bodies: list[Body] = []
    if name not in history.datasets:
        if history.datasets and not (naming.new_dataset or naming.derived_from):
            hint = " If it really is other data, set new_dataset (--new-dataset)."
            raise InvalidError(unknown("dataset", name, history.datasets) + hint, "dataset")
        bodies.append(Dataset(name=name))
    if naming.derived_from:
        bodies += link(history, name, naming.derived_from, "derived from it", "derived_from")
    return bodies


def link(history: History, name: str, to: str, reason: str, field: str) -> list[Body]:
    require_dataset(history, to, field)
    # An identical series is a reason that a ruling may set aside, so it does not stand in for a person's word.
    linked = name == to or set(history.reasons_linked(to, name)) - {IDENTICAL_SERIES}
    return [] if linked else [Link(dataset=name, to=to, reason=reason)]


def revision_of(history: History, dataset: str, digest: str) -> Entry[Revision] | None:
    revisions = history.datasets[dataset].revisions if dataset in history.datasets else []
    return next((entry for entry in revisions if entry.body.content_sha256 == digest), None)


def revision_id(history: History, dataset: str, named: int | str | None) -> int | None:
    """The revision that an id or a content hash names."""
    if isinstance(named, str) and (entry := revision_of(history, dataset, named)):
        return entry.position
    if named is None or (isinstance(named, int) and history.has(Revision, named)):
        return named
    raise InvalidError(f"There is no revision {named}. Post the revision first, and use its id.", "revision")


def revise(dataset: str, post: RevisionPost, history: History) -> Plan:
    """A revision is its content: the same hash again is the same revision, as it was first described."""
    bodies = name_dataset(history, dataset, post)
    if not revision_of(history, dataset, post.content_sha256):
        bodies.append(Revision(dataset=dataset, **post.model_dump(include=set(RevisionFacts.model_fields))))
    return Plan(bodies)


def create(post: DatasetPost, history: History) -> Plan:
    return Plan(name_dataset(history, post.name, Naming(new_dataset=True, derived_from=post.derived_from)))


def join(name: str, post: LinkPost, history: History) -> Plan:
    find("dataset", name, history.datasets)
    return Plan(link(history, name, post.to, post.reason, "to"))
