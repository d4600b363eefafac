"""HTTP to one project: problems become exceptions, and every reply is checked against the kept checkpoint."""

import os
import time
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx
from pydantic_core import to_json

from trialbook import files
from trialbook.client.kept_checkpoints import KeptCheckpoints, extends
from trialbook.errors import SetupError, TrialbookError, UnreachableError, VerificationError
from trialbook.schema.replies import Progress

OnProgress = Callable[[Progress], None]
_ERRORS = {kind.code: kind for kind in TrialbookError.__subclasses__()}
_parsed = lru_cache(httpx.URL)
_PAUSES = (0.0, 0.2, 1.0)
_AFTER_ROLLBACK = " Find out why before you go on. `trialbook trust` then accepts the log as it is now."


def path(*parts: str | int) -> str:
    return "".join(f"/{quote(str(part), safe='')}" for part in parts)


def _local(name: str) -> str | None:
    try:
        return (files.data_folder() / name).read_text().strip()
    except OSError:
        return None


@dataclass
class Connection:
    """Safe to share between threads, to pickle, and to use after a fork."""

    url: str
    key: str = field(repr=False)
    project: str
    state: Path
    timeout: float = 120.0
    transport: httpx.BaseTransport | None = None

    def __post_init__(self) -> None:
        self._clients: dict[int, httpx.Client] = {}
        self._checkpoints: KeptCheckpoints | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Connection, (self.url, self.key, self.project, self.state, self.timeout, self.transport)

    @classmethod
    def of(cls, url: str | None, key: str | None, project: str | None, **options: Any) -> "Connection":
        """From arguments, else the environment, else the default data folder."""
        local = _local(files.ADDRESS) or f"http://127.0.0.1:{files.DEFAULT_PORT}"
        url = (url or os.environ.get("TRIALBOOK_URL") or local).rstrip("/")
        if not url.startswith(("http://", "https://")):
            raise SetupError(f"The ledger's address must start with http:// or https://, unlike {url!r}.")
        # The local admin key goes to the local ledger and nowhere else.
        is_local = url.replace("//localhost:", "//127.0.0.1:") == local
        key = (key or os.environ.get("TRIALBOOK_KEY") or (is_local and _local(files.ADMIN_KEY)) or "").strip()
        if not key or not (key.isascii() and key.isprintable()):
            raise SetupError(f"There is no usable key for {url}. Set TRIALBOOK_KEY, or run `trialbook serve` here.")
        project = project or os.environ.get("TRIALBOOK_PROJECT") or "default"
        return cls(url, key, project, files.state_folder(), **options)

    @property
    def _http(self) -> httpx.Client:
        if (pid := os.getpid()) not in self._clients:
            self._clients[pid] = httpx.Client(
                headers={"Authorization": f"Bearer {self.key}"},
                timeout=httpx.Timeout(self.timeout, connect=min(self.timeout, 5.0)),
                transport=self.transport,
                verify=self.url.startswith("https"),  # Loading certificates is slow, and plain HTTP needs none.
            )
            weakref.finalize(self, self._clients[pid].close)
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
                self.state, self.key, self.project, lambda: self.bare("GET", f"{self.prefix}/verifier-key").text
            )
        return self._checkpoints

    def trust(self) -> None:
        self.checkpoints.forget(self.key)
        self._checkpoints = None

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
        with self._reaching():
            reply = self._http.send(
                self._http.build_request(method, _parsed(self.url + route), **options), stream=stream
            )
            if not reply.is_success:
                reply.read()
                raise _error(reply)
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
                self._checkpoints = self.checkpoints.after_rotation(self.key, handovers)
                self.checkpoints.accept(kept, reply.headers)
        except VerificationError as error:
            raise VerificationError(f"{error}{_AFTER_ROLLBACK}") from None
        return reply

    def request(self, method: str, route: str, **options: Any) -> httpx.Response:
        """The same, tried a few times: every request is safe to repeat."""
        for pause in _PAUSES:
            try:
                return self.send(method, route, **options)
            except UnreachableError:
                time.sleep(pause)
        return self.send(method, route, **options)

    def post(self, route: str, body: Mapping[str, Any], **options: Any) -> bytes:
        return self.request("POST", route, content=to_json(body), **options).content

    def get(self, route: str, progress: OnProgress | None = None, **query: Any) -> bytes:
        """Polls for as long as the server is working, however long that is."""
        prefer, params = ({"Prefer": "respond-async, wait=1"}, {k: v for k, v in query.items() if v is not None})
        while (reply := self.request("GET", route, params=params, headers=prefer)).status_code == 202:
            params["position"] = httpx.URL(reply.headers["Location"]).params["position"]
            if progress:
                progress(Progress.model_validate_json(reply.content))
        return reply.content

    def download(self, route: str, target: Path, progress: OnProgress | None = None, **query: Any) -> None:
        reply = self.request("GET", route, params={k: v for k, v in query.items() if v is not None}, stream=True)
        try:
            with self._reaching(), files.replacing(target) as file:
                for chunk in reply.iter_bytes():
                    file.write(chunk)
                    if progress:
                        progress(Progress(step="downloading", done=file.tell(), total=0))
        finally:
            reply.close()


def _error(reply: httpx.Response) -> TrialbookError:
    if reply.headers.get("content-type") == "application/problem+json":
        problem = reply.json()
        return _ERRORS.get(problem["code"], TrialbookError)(
            problem["detail"], problem.get("field"), problem.get("trial")
        )
    kind = UnreachableError if reply.status_code in (408, 429, 502, 503, 504) else TrialbookError
    return kind(
        f"{reply.url.copy_with(query=None)} answered {reply.status_code} {reply.reason_phrase}, not as a ledger."
    )
