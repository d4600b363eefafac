"""Projects and keys."""

from dataclasses import asdict, dataclass
from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import Field, StringConstraints

from trialbook.errors import ConflictError, ForbiddenError, InvalidError
from trialbook.record.fields import Model, Name
from trialbook.record.history import find, unknown
from trialbook.server.api.access import Admin, Anyone, Guarded, creates
from trialbook.server.ledger import new_secret
from trialbook.server.store.directory import AccessKey, Role

router = APIRouter(route_class=Guarded, tags=["administration"])


class ProjectName(Model):
    name: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$")]


class KeyPost(Model):
    name: Name = Field(description="The author of its entries. A name is never used twice.")
    role: Role
    project: str | None = Field(default="default", description="Null reaches every project.")


@dataclass(frozen=True)
class NewKey(AccessKey):
    """`key` is the secret. It is shown once and stored only as a hash."""

    key: str


@router.get("/projects")
def list_projects(caller: Anyone) -> list[ProjectName]:
    return [ProjectName(name=name) for name in caller.projects()]


@router.post("/projects", responses=creates(ProjectName))
def create_project(caller: Admin, post: ProjectName, response: Response) -> ProjectName:
    if not caller.reaches(None):
        raise ForbiddenError("Only an admin of every project adds projects.")
    response.status_code = 201 if caller.ledger.directory.add_project(post.name) else 200
    return post


@router.get("/keys")
def list_keys(caller: Admin) -> list[AccessKey]:
    return [key for key in caller.ledger.directory.access_keys() if caller.reaches(key.project)]


@router.post("/keys", status_code=201)
def create_key(caller: Admin, post: KeyPost) -> NewKey:
    directory, secret = caller.ledger.directory, new_secret()
    if not caller.reaches(post.project):
        raise ForbiddenError(f"The key is for project {caller.key.project!r} only.")
    if post.project is not None and post.project not in directory.projects():
        raise InvalidError(unknown("project", post.project, caller.projects()), "project")
    if not (key := directory.add_key(post.name, post.role, post.project, secret)):
        raise ConflictError(
            f"The name {post.name!r} is taken. If its secret was lost, revoke it and use another.", "name"
        )
    return NewKey(**asdict(key), key=secret)


@router.delete("/keys/{name}")
def revoke_key(caller: Admin, name: str) -> AccessKey:
    """The key stops working at once. Its entries stay."""
    if find("key", name, {key.name: key for key in list_keys(caller)}) == caller.key:
        raise ConflictError("A key cannot revoke itself, so that a ledger always has an admin. Use another.", "name")
    return caller.ledger.directory.revoke_key(name)
