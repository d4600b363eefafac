"""A witness that the operator lists, and one exchange with it."""

import re
import time
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from typing import Literal, Self

import httpx

from trialbook.errors import InvalidError, VerificationError
from trialbook.record.cosignatures import Cosignature, WitnessKey
from trialbook.record.witness_protocol import ADD_CHECKPOINT, MESSAGE_BYTES, Submission, stated_size
from trialbook.server.project import Project

Reason = Literal["away", "unknown_log", "unknown_key", "refused", "bad_reply"]
PATIENCE_SECONDS = 10.0
# One to learn the witness's size and one to use it, and spares for other API processes that get in between.
_TRIES = 4
_UNPACKED = {"Accept-Encoding": "identity"}
_REASONS: dict[int, Reason] = {
    HTTPStatus.NOT_FOUND: "unknown_log",
    HTTPStatus.FORBIDDEN: "unknown_key",
    HTTPStatus.UNPROCESSABLE_ENTITY: "refused",
    HTTPStatus.TOO_MANY_REQUESTS: "away",
}


class NotCosignedError(Exception):
    def __init__(self, reason: Reason) -> None:
        self.reason: Reason = reason


@dataclass(frozen=True)
class Remote:
    key: WitnessKey
    url: str

    @classmethod
    def parse(cls, text: str) -> Self:
        if match := re.fullmatch(r"([^+]+\+[^@]+)@(https?://[^?#\s]+)", text):
            with suppress(httpx.InvalidURL, UnicodeError):
                if httpx.URL(match[2]).host:
                    return cls(WitnessKey.parse(match[1]), match[2].rstrip("/"))
        raise InvalidError("List a witness as KEY@URL, such as example.com/w1+1a2b3c4d+BK...@https://example.com/w1.")

    def cosign(self, http: httpx.Client, project: Project, old: int) -> Cosignature:
        """A cosignature on the log as it is now. `old` is the size that the witness is thought to hold."""
        for _ in range(_TRIES):
            state = project.refresh()
            known = old if old <= state.size else 0
            submission = Submission(known, state.tree.consistency(known, state.size), project.published(state))
            status, reply = self._post(http, submission)
            if status == HTTPStatus.OK:
                with suppress(VerificationError):
                    if cosignature := self.key.cosignature(project.head(state), reply):
                        return cosignature
            if status != HTTPStatus.CONFLICT or (held := stated_size(reply)) is None:
                failed = status >= HTTPStatus.INTERNAL_SERVER_ERROR
                raise NotCosignedError(_REASONS.get(status, "away" if failed else "bad_reply"))
            # The protocol's first version answers a fork with the size that was sent.
            if held == known or held > project.refresh().size:
                raise NotCosignedError("refused")
            old = held
        raise NotCosignedError("away")

    def _post(self, http: httpx.Client, submission: Submission) -> tuple[int, str]:
        body, deadline = b"", time.monotonic() + PATIENCE_SECONDS
        try:
            with http.stream("POST", self.url + ADD_CHECKPOINT, content=submission.text(), headers=_UNPACKED) as reply:
                for chunk in reply.iter_raw():
                    if len(body := body + chunk) > MESSAGE_BYTES:
                        raise NotCosignedError("bad_reply")
                    if time.monotonic() > deadline:
                        raise NotCosignedError("away")
        except httpx.HTTPError:
            raise NotCosignedError("away") from None
        return reply.status_code, body.decode(errors="replace")
