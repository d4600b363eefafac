"""The key that a connection shows, and what takes its place in a pickle."""

import os
import time
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Self

from trialbook import files

# Long enough for a job to wait in a cluster's queue and then run for days.
GRANT_SECONDS = 7 * 24 * 3600


def slug(text: str) -> str:
    """A file name for any text, which also keeps a secret out of the path."""
    return sha256(text.encode()).hexdigest()[:24]


def _local(name: str) -> str | None:
    try:
        return (files.data_folder() / name).read_text().strip()
    except OSError:
        return None


def local_url() -> str:
    return _local(files.ADDRESS) or f"http://127.0.0.1:{files.DEFAULT_PORT}"


def same_address(first: str, second: str) -> bool:
    return first.replace("//localhost:", "//127.0.0.1:") == second.replace("//localhost:", "//127.0.0.1:")


def ambient_key(url: str) -> str:
    """The key that this process has without being given one. The local admin key goes to the local ledger alone."""
    return (
        os.environ.get("TRIALBOOK_KEY") or (same_address(url, local_url()) and _local(files.ADMIN_KEY)) or ""
    ).strip()


@dataclass(frozen=True)
class Credential:
    """`bearer` is a key or a grant. The others name the key's files in the state folder, which its grants share."""

    bearer: str = field(repr=False)
    pin_name: str
    outbox_name: str

    @classmethod
    def of(cls, key: str, project: str) -> Self:
        return cls(key, slug(key), slug(f"{key} {project}"))

    @property
    def is_grant(self) -> bool:
        from trialbook.schema.grants import is_grant  # Connecting needs no grant, so it does not load them.

        return is_grant(self.bearer)

    def narrowed(self, project: str, search: str | None) -> Self:
        """A grant to record in one search. One that is a grant already stays as it is."""
        from trialbook.schema.grants import Grant

        if self.is_grant:
            return self
        grant = Grant(project=project, search=search, expires=int(time.time()) + GRANT_SECONDS)
        return replace(self, bearer=grant.signed(self.bearer))

    def restored(self, url: str) -> Self:
        """The key itself, in a process that has that very key anyway."""
        key = ambient_key(url)
        return replace(self, bearer=key) if slug(key) == self.pin_name else self
