"""The service's objects: its projects, its keys and its signing key, over one database."""

import secrets
import threading
from dataclasses import dataclass
from typing import get_args

from trialbook.errors import ForbiddenError, UnauthenticatedError
from trialbook.record.history import find
from trialbook.record.signed_notes import Signer
from trialbook.runners import Runner, in_process
from trialbook.server.clock import Clock, system_clock
from trialbook.server.project import Project
from trialbook.server.report_cache import ReportCache
from trialbook.server.store.database import Database
from trialbook.server.store.directory import AccessKey, Directory, Role
from trialbook.server.store.log import Log
from trialbook.server.surveys import Surveys
from trialbook.server.witnesses.couriers import Courier

_ROLES = get_args(Role)


def new_secret() -> str:
    return "tb_" + secrets.token_urlsafe(32)


class Ledger:
    def __init__(
        self, database: Database, signer: Signer, runner: Runner = in_process, clock: Clock = system_clock
    ) -> None:
        self.database, self.signer, self.clock = database, signer, clock
        self.directory = Directory(database)
        self.reports = ReportCache(runner)
        self.surveys = Surveys(self.reports)
        self.couriers: list[Courier] = []
        self.projects: dict[str, Project] = {}
        self._lock = threading.Lock()

    def caller(self, secret: str | None) -> "Caller":
        key = self.directory.key(secret) if secret else None
        if key is None or key.revoked:
            fault = "The key is unknown or revoked." if secret else "There is no key."
            raise UnauthenticatedError(f"{fault} Send a valid one as 'Authorization: Bearer KEY'.")
        return Caller(self, key)

    def project(self, name: str) -> Project:
        if name not in self.projects:
            number = find("project", name, self.directory.projects())
            with self._lock:
                self.projects.setdefault(name, Project(name, Log(self.database, number), self.signer, self.clock))
        return self.projects[name]


@dataclass(frozen=True)
class Caller:
    """An authenticated key. Each role may do all that the ones before it may."""

    ledger: Ledger
    key: AccessKey

    def require(self, role: Role) -> None:
        if _ROLES.index(self.key.role) < _ROLES.index(role):
            raise ForbiddenError(f"This takes the {role} role, and the key has {self.key.role}.")

    def reaches(self, project: str | None) -> bool:
        """None stands for every project."""
        return self.key.project in (None, project)

    def project(self, name: str) -> Project:
        if not self.reaches(name):
            raise ForbiddenError(f"The key is for project {self.key.project!r} only.")
        return self.ledger.project(name)

    def projects(self) -> list[str]:
        return list(filter(self.reaches, self.ledger.directory.projects()))
