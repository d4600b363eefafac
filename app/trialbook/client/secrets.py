"""Passwords and API keys among parameters are hidden, since the log is permanent and every reader sees it."""

import re
from typing import Any

HIDDEN = "[hidden]"
# A bare `token` or `key` is as likely to name a coin or a column, so those are hidden only in a URL's query.
_NAME = (
    r"(?:pass(?:word|wd|phrase)|pwd|secret|credentials?|authorization"
    r"|(?:api|access|secret|private)[_ -]?key|(?:api|access|auth|bearer|refresh|session|hf|github)[_ -]?token)"
)
_SECRET_NAME = re.compile(rf"{_NAME}$", re.IGNORECASE)
_IN_TEXT = re.compile(
    r"(://[^\s/:@]*:)[^\s/]+(?=@)"  # postgresql://user:PASSWORD@host
    r"|([?&](?:token|key|sig|[\w-]*signature)=)[^\s&'\"]+"  # https://host/path?token=TOKEN
    rf"|({_NAME}['\"]?\s?[=:]\s?)(?:'[^']*'|\"[^\"]*\"|(?:Bearer |Basic )?[^\s&;,'\")]+)",  # password=PASSWORD
    re.IGNORECASE,
)


def hide_secrets(value: Any, is_secret: bool = False) -> Any:
    """A JSON value with `HIDDEN` for text under a secret's name, and for credentials within any other text."""
    if isinstance(value, str):
        return (
            HIDDEN if is_secret and value else _IN_TEXT.sub(lambda match: match[match.lastindex or 0] + HIDDEN, value)
        )
    if isinstance(value, dict):
        return {name: hide_secrets(part, is_secret or bool(_SECRET_NAME.search(name))) for name, part in value.items()}
    if isinstance(value, list):
        return [hide_secrets(part, is_secret) for part in value]
    return value


def may_hold_secrets(json: bytes) -> bool:
    """A quick test, so that a large space or series is not walked."""
    lowered = json.lower()
    return any(
        mark in lowered for mark in (b"://", b"pass", b"pwd", b"secret", b"cred", b"auth", b"key", b"token", b"sig=")
    )
