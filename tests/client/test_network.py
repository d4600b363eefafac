import gc
import http.server
import threading
import time
from email.utils import formatdate

import httpx
import pytest

import trialbook
from tests.integrations.outages import steps
from trialbook.client import connection
from trialbook.errors import SetupError, TrialbookError, UnreachableError


@pytest.fixture(autouse=True)
def _no_proxies(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@pytest.fixture
def proxy():
    """Notes the start of what it is sent, and forwards nothing."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def handle(self):
            server.seen.append(self.request.recv(4096))
            is_socks = server.seen[-1].startswith(b"\x05")
            self.wfile.write(b"\x05\xff" if is_socks else b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.address = [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
@pytest.mark.parametrize(("variable", "scheme"), [("HTTP_PROXY", "http"), ("all_proxy", "socks5"), ("ALL_PROXY", "x")])
def test_a_ledger_on_this_machine_is_never_reached_through_a_proxy(api, proxy, monkeypatch, host, variable, scheme):
    monkeypatch.setenv(variable, f"{scheme}://{proxy.address}")
    with trialbook.connect(api.url.replace("127.0.0.1", host), api.key, api.project) as book:
        assert (book.searches(), proxy.seen) == ([], [])


def test_loopback_is_known_in_every_spelling():
    from trialbook.client.network import is_loopback

    local = ("127.0.0.1", "127.8.9.1", "127.1", "0.0.0.0", "::1", "::ffff:127.0.0.1", "LOCALHOST.", "a.localhost")
    remote = ("ledger.invalid", "localhost.invalid", "notlocalhost", "127.0.0.1.invalid", "192.0.2.1", "2001:db8::1")
    assert [host for host in (*local, *remote) if is_loopback(host)] == list(local)


@pytest.mark.filterwarnings("ignore:unclosed:ResourceWarning")  # httpcore's socket, when a SOCKS proxy says no
@pytest.mark.parametrize(("scheme", "opening"), [("http", b"GET http://ledger.invalid/v1/"), ("socks5", b"\x05")])
def test_a_remote_ledger_is_reached_through_the_proxy(proxy, monkeypatch, scheme, opening):
    monkeypatch.setattr(connection, "_PAUSES", ())
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://{proxy.address}")
    with trialbook.connect("http://ledger.invalid", "key") as book, pytest.raises(TrialbookError):
        book.searches()
    gc.collect()
    assert proxy.seen[0].startswith(opening)


def test_a_proxy_that_cannot_be_used_is_named_without_its_password(proxy, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks4://ann:hunter2@{proxy.address}")
    with (
        trialbook.connect("http://ledger.invalid", "key") as book,
        pytest.raises(SetupError, match="ALL_PROXY") as told,
    ):
        book.searches()
    assert "hunter2" not in str(told.value)


class Gateway(httpx.HTTPTransport):
    """Turns every request away until `opens`, on a clock that moves only when the client sleeps."""

    def __init__(self, monkeypatch):
        super().__init__(verify=False)
        self.now = self.opens = time.monotonic()
        self.spell, self.turned_away = str, 0
        monkeypatch.setattr(connection, "time", self)

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds + 1e-6

    def handle_request(self, request):
        if self.now >= self.opens:
            return super().handle_request(request)
        self.turned_away += 1
        return httpx.Response(429, headers={"Retry-After": self.spell(round(self.opens - self.now))})


@pytest.mark.parametrize("spell", [str, lambda seconds: formatdate(time.time() + seconds + 1, usegmt=True)])
def test_a_busy_ledger_is_left_alone_for_as_long_as_it_asks(book, monkeypatch, spell):
    gateway = Gateway(monkeypatch)
    with trialbook.connect(transport=gateway) as far:
        search = far.search("s", dataset="d", periods_per_year=252)
        gateway.opens, gateway.spell = gateway.now + 30, spell
        assert (len(far.searches()), gateway.turned_away) == (1, 1)
        gateway.opens = gateway.now + 30
        for number in range(3):
            with far.search("s").trial({"n": number}) as trial:
                trial.record(score=number)
        assert (gateway.turned_away, steps(book)) == (2, [])
        assert (search.report().trials.completed, gateway.turned_away) == (3, 2)


def test_a_wait_longer_than_the_timeout_is_an_error_at_once(book, monkeypatch):
    gateway = Gateway(monkeypatch)
    began, gateway.opens = gateway.now, gateway.now + 600
    with trialbook.connect(transport=gateway) as far:
        for words in ("429", "for 600 s more"):
            with pytest.raises(UnreachableError, match=words):
                far.searches()
    assert (gateway.now, gateway.turned_away) == (began, 1)


def test_a_gateways_own_problem_document_is_an_outage_like_any_other(book, monkeypatch):
    monkeypatch.setattr(connection, "_PAUSES", ())
    reply = httpx.Response(503, headers={"Content-Type": "application/problem+json"}, json={"title": "No upstream"})
    with trialbook.connect(transport=httpx.MockTransport(lambda _: reply)) as far, pytest.raises(UnreachableError):
        far.searches()
