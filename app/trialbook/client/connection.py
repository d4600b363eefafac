"""HTTP to one project: problems become exceptions, and every reply is checked against the kept checkpoint."""

import logging
import math
import os
import time
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx
from pydantic_core import from_json, to_json

from trialbook import files
from trialbook.client import network
from trialbook.client.credentials import Credential, ambient_key, local_url
from trialbook.client.kept_checkpoints import KeptCheckpoints, extends, forget_pin
from trialbook.errors import SetupError, UnreachableError, VerificationError
from trialbook.schema.headers import WARNINGS
from trialbook.schema.replies import Progress

logger = logging.getLogger("trialbook")
OnProgress = Callable[[Progress], None]
_parsed = lru_cache(httpx.URL)
_PAUSES = (0.0, 0.2, 1.0)
_AFTER_ROLLBACK = " Find out why before you go on. `trialbook trust` then accepts the log as it is now."


def path(*parts: str | int) -> str:
    return "".join(f"/{quote(str(part), safe='')}" for part in parts)


class Connection:
    """Safe to share between threads and to use after a fork. A pickle of it never holds the key."""

    def __init__(
        self,
        url: str,
        key: str | Credential,
        project: str,
        state: Path,
        timeout: float = 120.0,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self.url, self.project, self.state, self.timeout, self.transport = url, project, state, timeout, transport
        self.credential = Credential.of(key, project) if isinstance(key, str) else key
        self._clients: dict[int, httpx.Client] = {}
        self._checkpoints: KeptCheckpoints | None = None
        self._quiet_until = 0.0

    @classmethod
    def of(cls, url: str | None, key: str | None, project: str | None, **options: Any) -> "Connection":
        """From arguments, else the environment, else the default data folder."""
        url = (url or os.environ.get("TRIALBOOK_URL") or local_url()).rstrip("/")
        if not url.startswith(("http://", "https://")):
            raise SetupError(f"The ledger's address must start with http:// or https://, unlike {url!r}.")
        key = (key or ambient_key(url)).strip()
        if not key or not (key.isascii() and key.isprintable()):
            raise SetupError(f"There is no usable key for {url}. Set TRIALBOOK_KEY, or run `trialbook serve` here.")
        project = project or os.environ.get("TRIALBOOK_PROJECT") or "default"
        return cls(url, key, project, files.state_folder().absolute(), **options)

    def narrowed(self, search: str | None) -> "Connection":
        """One that can only record in this search, for a limited time."""
        grant = self.credential.narrowed(self.project, search)
        return Connection(self.url, grant, self.project, self.state, self.timeout, self.transport)

    def __reduce__(self) -> tuple[Any, ...]:
        grant = self.credential.narrowed(self.project, None)
        return _unpickled, (self.url, grant, self.project, str(self.state), self.timeout, self.transport)

    def __deepcopy__(self, memo: object) -> "Connection":
        return self

    @property
    def _http(self) -> httpx.Client:
        if (pid := os.getpid()) not in self._clients:
            client = network.http_client(self.url, self.timeout, self.transport)
            client.headers["Authorization"] = f"Bearer {self.credential.bearer}"
            weakref.finalize(self, client.close)
            self._clients[pid] = client
        return self._clients[pid]

    def close(self) -> None:
        if client := self._clients.pop(os.getpid(), None):
            client.close()

    @property
    def prefix(self) -> str:
        return "/v1" + path("projects", self.project)

    @property
    def checkpoints(self) -> KeptCheckpoints:
        if self._checkpoints is None:
            self._checkpoints = KeptCheckpoints.of(
                self.state, self.credential.pin_name, self.project, self._verifier_key
            )
        return self._checkpoints

    def _verifier_key(self) -> str:
        return self.bare("GET", f"{self.prefix}/verifier-key").text

    def trust(self) -> None:
        """Forget the kept checkpoint and the pinned key, whatever state they are in."""
        self._verifier_key()  # Nothing is forgotten unless the ledger is there to take its place.
        forget_pin(self.state, self.credential.pin_name)
        self._checkpoints = None
        self.checkpoints.set_aside()

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (httpx.TransportError, httpx.InvalidURL) as error:
            raise UnreachableError(
                f"No answer from {self.url} ({type(error).__name__}). Is `trialbook serve` running there?"
            ) from None

    def bare(self, method: str, route: str, stream: bool = False, **options: Any) -> httpx.Response:
        """One request to any route, with no checkpoint and no retry."""
        if (wait := self._quiet_until - time.monotonic()) > 0:
            raise UnreachableError(f"{self.url} is busy, and asked not to be called for {math.ceil(wait)} s more.")
        with self._reaching():
            reply = self._http.send(
                self._http.build_request(method, _parsed(self.url + route), **options), stream=stream
            )
            if not reply.is_success:
                reply.read()
                self._quiet_until = time.monotonic() + network.retry_after(reply)
                raise network.error_of(reply)
        return reply

    def send(self, method: str, route: str, headers: Mapping[str, str] | None = None, **options: Any) -> httpx.Response:
        """One request to a route of the project."""
        kept = self.checkpoints.kept()
        try:
            reply = self.bare(method, self.prefix + route, headers={**extends(kept), **(headers or {})}, **options)
            try:
                self.checkpoints.accept(kept, reply.headers)
            except VerificationError:
                handovers = self.bare("GET", f"{self.prefix}/key-handovers").json()
                self.checkpoints.follow(handovers)
                self.checkpoints.accept(kept, reply.headers)
        except VerificationError as error:
            raise VerificationError(f"{error}{_AFTER_ROLLBACK}") from None
        for warning in from_json(reply.headers.get(WARNINGS, "[]")):
            logger.warning("%s %s", warning["message"], warning["remedy"] or "")
        return reply

    def request(self, method: str, route: str, **options: Any) -> httpx.Response:
        """The same, tried a few times, and never sooner than Retry-After says. Every request is safe to repeat."""
        for pause in _PAUSES:
            try:
                return self.send(method, route, **options)
            except UnreachableError:
                if (asked := self._quiet_until - time.monotonic()) > self.timeout:
                    raise
                time.sleep(max(pause, asked))
        return self.send(method, route, **options)

    def post(self, route: str, body: Mapping[str, Any], **options: Any) -> bytes:
        return self.request("POST", route, content=to_json(body), **options).content

    def get(self, route: str, progress: OnProgress | None = None, **query: Any) -> bytes:
        """Polls for as long as the server is working, however long that is."""
        prefer, params = ({"Prefer": "respond-async, wait=1"}, _given(query))
        while (reply := self.request("GET", route, params=params, headers=prefer)).status_code == 202:
            params["position"] = httpx.URL(reply.headers["Location"]).params["position"]
            if progress:
                progress(Progress.model_validate_json(reply.content))
        return reply.content

    def download(self, route: str, target: Path, progress: OnProgress | None = None, **query: Any) -> None:
        reply = self.request("GET", route, params=_given(query), stream=True)
        try:
            with self._reaching(), files.using(target), files.replacing(target) as file:
                for chunk in reply.iter_bytes():
                    file.write(chunk)
                    if progress:
                        progress(Progress(step="downloading", done=file.tell(), total=0))
        finally:
            reply.close()


def _given(query: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in query.items() if value is not None}


def _unpickled(url: str, grant: Credential, project: str, state: str, *options: Any) -> Connection:
    """Workers on the same machine share the state folder, and those on another use their own."""
    folder = Path(state) if os.access(state, os.W_OK) else files.state_folder()
    return Connection(url, grant.restored(url), project, folder, *options)
