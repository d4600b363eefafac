"""Serving HTTP from a thread, for the ledger and for a witness."""

import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp

from trialbook.errors import SetupError

_GRACE_SECONDS = 60
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise SetupError(f"Cannot listen on {host} port {port}: {reason}. Choose another with --port.") from None
    # Connections inherit this. asyncio does not set it for such a socket, and each reply would wait for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address(listener: socket.socket) -> str:
    """Where a client on this machine finds the service."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _run(server: uvicorn.Server, listener: socket.socket, stopped: threading.Event) -> None:
    try:
        server.run([listener])
    finally:
        stopped.set()


@contextmanager
def answering(app: ASGIApp, listener: socket.socket) -> Iterator[threading.Event]:
    """Until the block ends, and then the requests in flight. The event is set when the server has stopped."""
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        lifespan="off",
        ws="none",
        timeout_keep_alive=75,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    server, stopped = uvicorn.Server(config), threading.Event()
    thread = threading.Thread(target=_run, args=(server, listener, stopped), name="http")
    thread.start()
    try:
        while not server.started:
            if stopped.wait(0.01):
                raise SetupError("The HTTP server did not start. The log has the place.")
        yield stopped
    finally:
        server.should_exit = True
        thread.join()


def stop_on_signals() -> None:
    """SIGTERM becomes a KeyboardInterrupt too."""
    for number in _STOP_SIGNALS:
        signal.signal(number, _stop)


def _stop(*_: object) -> None:
    """A wrapper such as make may repeat the signal, which must not cut off the requests in flight."""
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt
