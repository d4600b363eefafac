"""The few requests that the holder of a grant may make."""

import time

from fastapi import Request

from trialbook.errors import ForbiddenError, UnauthenticatedError
from trialbook.schema.grants import Grant
from trialbook.server.ledger import Caller, Ledger

_REMEDY = "For anything else, set TRIALBOOK_KEY in this process to the key that made the pickle, or connect anew."


def _allowed(grant: Grant) -> set[tuple[str, str]]:
    """Recording, and the reading that it takes: the search's holdouts, and the key that signs checkpoints."""
    project = f"/v1/projects/{grant.project}"
    search = f"{project}/searches/{grant.search}"
    return {
        ("POST", f"{search}/trials"),
        ("POST", f"{search}/notes"),
        ("GET", search),
        ("GET", f"{project}/verifier-key"),
        ("GET", f"{project}/key-handovers"),
    }


def grantee(ledger: Ledger, credential: str, request: Request) -> Caller:
    """The key that signed the grant, if the grant covers this request. The key's own role and project still apply."""
    grant, grantor = Grant.open(credential)
    key = ledger.directory.key_of_grantor(grantor)
    if key is None or key.revoked:
        raise UnauthenticatedError("The key that made this pickle is unknown or revoked. Open the search anew.")
    if grant.search is None:
        raise ForbiddenError(f"A pickle holds no key, and only a pickled search can record. {_REMEDY}")
    if grant.expires < time.time():
        raise UnauthenticatedError("This pickle's leave to record has expired. Open the search anew.")
    if (request.method, request.scope["path"]) not in _allowed(grant):
        raise ForbiddenError(f"This pickle may only record trials and notes in search {grant.search!r}. {_REMEDY}")
    return Caller(ledger, key)
