"""`trialbook serve` as a real process on loopback."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

COMMAND = [sys.executable, "-m", "trialbook"]


class Server:
    """Starts on a free port, and on the same one after a stop or kill. Its log is beside its data folder."""

    def __init__(self, folder, *arguments, port=0):
        self.folder, self.arguments, self.port = Path(folder), arguments, port
        self.log = self.folder.with_name(self.folder.name + ".log")
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.stop()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def key(self):
        return (self.folder / "admin.key").read_text().strip()

    def start(self):
        command = [*COMMAND, "serve", "--data-dir", self.folder, "--port", str(self.port), *self.arguments]
        environment = {name: it for name, it in os.environ.items() if name != "TRIALBOOK_DATABASE_URL"}
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True, env=environment)
        serving = re.search(r"serving at http://127.0.0.1:(\d+)", self.process.stdout.readline())
        if not serving:
            self.stop()
            raise AssertionError(self.log.read_text())
        self.port = int(serving[1])
        return self

    def stop(self, how=signal.SIGTERM):
        if self.process.poll() is None:
            self.process.send_signal(how)
        self.process.wait(90)
        self.process.stdout.close()
        return self.process.returncode

    def kill(self):
        return self.stop(signal.SIGKILL)
