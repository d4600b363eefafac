"""The system's Firefox, driven by its own Marionette protocol, since Playwright needs a build of its own."""

import json
import shutil
import socket
import subprocess
import time

import pytest

from tests.server.web.reading import look, staged

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
pytestmark = pytest.mark.skipif(not FIREFOX, reason="This takes Firefox on PATH.")
ESCAPE = "\ue00c"


class Firefox:
    """A message is its length, a colon and JSON."""

    def __init__(self, stream):
        self.stream = stream
        self._read()
        self.do("NewSession", capabilities={}, timeouts={"implicit": 60_000})

    def _read(self):
        return json.loads(self.stream.read(int(b"".join(iter(lambda: self.stream.read(1) or b":", b":")))))

    def do(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%b" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self._read()
        assert not error, error
        return result.get("value") if isinstance(result, dict) else result

    def on(self, selector, command, **parameters):
        (element,) = self.do("FindElement", using="css selector", value=selector).values()
        return self.do(command, id=element, **parameters)


@pytest.fixture
def firefox(tmp_path):
    (tmp_path / "user.js").write_text('user_pref("marionette.port", 0);')
    command = [FIREFOX, "--headless", "--marionette", "--no-remote", "--profile", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            port = tmp_path / "MarionetteActivePort"
            while not (port.exists() and port.read_text()):
                assert process.poll() is None
                time.sleep(0.2)
            with (
                socket.create_connection(("127.0.0.1", int(port.read_text())), 120) as link,
                link.makefile("rwb") as stream,
            ):
                yield Firefox(stream)
        finally:
            process.kill()


def test_a_reviewer_signs_in_and_reads_a_search(api, firefox):
    look(api, staged(api))
    firefox.do("Navigate", url=f"{api.url}/projects/{api.project}/searches/s")
    firefox.on("[name=key]", "ElementSendKeys", text=api.key)
    firefox.on("form button", "ElementClick")
    assert firefox.on(".sentence", "GetElementText") == api.report()["summary"]
    assert firefox.on(".figures", "GetElementCSSValue", propertyName="display") == "grid"
    firefox.on(".account", "ElementClick")
    assert firefox.on("#account", "IsElementDisplayed")
    firefox.on(".account", "ElementSendKeys", text=ESCAPE)
    assert not firefox.on("#account", "IsElementDisplayed")
    firefox.on(".trials .won a", "ElementClick")
    assert firefox.on(".columns .chart", "GetElementAttribute", name="aria-label").startswith("The running sum")
    assert firefox.do("ExecuteScript", script="return document.documentElement.scrollWidth <= innerWidth", args=[])
