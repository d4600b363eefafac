"""Datasets, their revisions and the links between them."""

from functools import partial

from fastapi import APIRouter, Response

from trialbook.analysis.report import listings
from trialbook.record.entries import Revision
from trialbook.record.fields import Name
from trialbook.record.history import find
from trialbook.schema.catalogue import DatasetInfo, RevisionInfo
from trialbook.schema.posts import DatasetPost, LinkPost, RevisionPost
from trialbook.schema.replies import Recorded
from trialbook.server.api.access import Guarded, Reader, Researcher, creates, recorded
from trialbook.server.writes import datasets

router = APIRouter(prefix="/datasets", route_class=Guarded, tags=["datasets"])


@router.post("", responses=creates(Recorded))
def create_dataset(session: Researcher, post: DatasetPost, response: Response) -> Recorded:
    return recorded(session.record(response, partial(datasets.create, post)))


@router.get("")
def list_datasets(session: Reader) -> list[DatasetInfo]:
    history, size = session.history, session.state.size
    logs = [log for log in list(history.datasets.values()) if log.opening.position <= size]
    return [listings.dataset_info(history, log, size) for log in logs]


@router.get("/{name}")
def read_dataset(session: Reader, name: str) -> DatasetInfo:
    return listings.dataset_info(session.history, find("dataset", name, session.history.datasets), session.state.size)


@router.post("/{name}/revisions", responses=creates(RevisionInfo))
def revise(session: Researcher, name: Name, post: RevisionPost, response: Response) -> RevisionInfo:
    """Name one state of the data by its hash. An equal hash under another dataset links the two."""
    history = session.record(response, partial(datasets.revise, name, post)).state.history
    return listings.revision_info(history.get(Revision, datasets.revision_id(history, name, post.content_sha256) or 0))


@router.post("/{name}/links", responses=creates(Recorded))
def link(session: Researcher, name: str, post: LinkPost, response: Response) -> Recorded:
    """Say that two datasets are the same data. Their families and holdouts merge, for good."""
    return recorded(session.record(response, partial(datasets.join, name, post)))
