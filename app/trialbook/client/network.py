"""The way to a ledger: through a proxy or not, and what a reply that is no success means."""

import socket
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from ipaddress import IPv6Address, ip_address

import httpx

from trialbook.errors import SetupError, TrialbookError, UnreachableError

_ERRORS = {kind.code: kind for kind in TrialbookError.__subclasses__()}
_TRANSIENT = (408, 429, 502, 503, 504)
_CONNECT_SECONDS = 5.0
# A gateway's mistake must not keep a long run from its ledger for good.
_LONGEST_WAIT_SECONDS = 3600.0


def is_loopback(host: str) -> bool:
    """Whether a host names this machine, in any spelling that needs no look-up."""
    if f".{host.lower().removesuffix('.')}".endswith(".localhost"):
        return True
    try:
        address = ip_address(host if ":" in host else socket.inet_aton(host))
    except (OSError, ValueError):
        return False
    if isinstance(address, IPv6Address):
        address = address.ipv4_mapped or address
    return address.is_loopback or address.is_unspecified


def http_client(url: str, timeout: float, transport: httpx.BaseTransport | None = None) -> httpx.Client:
    """A client that uses the environment's proxy, unless `url` is on this machine."""
    verify = url.startswith("https")  # Loading certificates is slow, and plain HTTP needs none.
    if transport is None and is_loopback(httpx.URL(url).host):
        transport = httpx.HTTPTransport(verify=verify)  # Given a transport, httpx reads no proxy variable.
    try:
        timeouts = httpx.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS))
        return httpx.Client(timeout=timeouts, transport=transport, verify=verify)
    except (ValueError, httpx.InvalidURL):
        # httpx's own message can quote the proxy's password.
        raise SetupError(
            "HTTP_PROXY, HTTPS_PROXY and ALL_PROXY must each be unset, or an http://, https:// or socks5:// address."
        ) from None


def retry_after(reply: httpx.Response) -> float:
    """The seconds for which a busy server asks to be left alone, by a number or a date."""
    asked, seconds = reply.headers.get("retry-after", "").strip(), 0.0
    with suppress(ValueError):
        seconds = int(asked) if asked.isdecimal() else parsedate_to_datetime(asked).timestamp() - time.time()
    return min(seconds, _LONGEST_WAIT_SECONDS) if reply.status_code in _TRANSIENT else 0.0


def error_of(reply: httpx.Response) -> TrialbookError:
    if reply.headers.get("content-type") == "application/problem+json":
        with suppress(ValueError, KeyError, TypeError):  # Gateways have problem documents of their own.
            problem = reply.json()
            kind = _ERRORS.get(problem["code"], UnreachableError if reply.status_code in _TRANSIENT else TrialbookError)
            return kind(problem["detail"], problem.get("field"), problem.get("trial"))
    kind = UnreachableError if reply.status_code in _TRANSIENT else TrialbookError
    address = reply.url.copy_with(query=None, userinfo=b"")
    return kind(f"{address} answered {reply.status_code} {reply.reason_phrase}, not as a ledger.")
