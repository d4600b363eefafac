"""Install as a stranger would, then use each distribution outside the checkout.

    python -m benchmarks.install [--only full|client]

Wheels are built from the working tree, and the git URL gives the last commit. The full install runs the demo and
the server, and root runs it as `nobody` too. The client records, reads a report, and is timed against 0.1.0.
"""

import argparse
import json
import os
import pwd
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks import small_client
from trialbook import files
from trialbook.server import service

ROOT = Path(__file__).resolve().parents[1]
UV = [sys.executable, "-m", "uv", "--quiet"]
FIRST_RELEASE = "57c6863"


@dataclass(frozen=True)
class User:
    """Runs the installed command in an empty home, with nothing of this process's environment."""

    account: pwd.struct_passwd
    home: Path
    program: Path

    def __post_init__(self) -> None:
        self.home.mkdir(mode=0o700)
        os.chown(self.home, self.account.pw_uid, self.account.pw_gid)

    @contextmanager
    def start(self, *arguments: str) -> Iterator[subprocess.Popen[str]]:
        options: dict[str, Any] = {"cwd": self.home, "env": {"HOME": str(self.home), "PATH": os.defpath}}
        if self.account.pw_uid != os.geteuid():
            options |= {"user": self.account.pw_uid, "group": self.account.pw_gid, "extra_groups": []}
        with tempfile.TemporaryFile("w+") as log:
            command = [self.program, *arguments]
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True, **options) as process:
                try:
                    yield process
                finally:
                    process.terminate()
            log.seek(0)
            if process.returncode:
                raise SystemExit(f"trialbook {arguments[0]} failed for {self.account.pw_name}:\n{log.read()}")

    def run(self, *arguments: str) -> Any:
        with self.start(*arguments, "--json") as process:
            printed, _ = process.communicate(timeout=300)
        return json.loads(printed)


def install(source: str, python: str, folder: Path, compiled: bool = True) -> Path:
    subprocess.run([*UV, "venv", "--python", python, folder], check=True)
    options = ["--python", folder / "bin" / "python", "--link-mode=copy", *(["--compile-bytecode"] if compiled else [])]
    subprocess.run([*UV, "pip", "install", *options, source], check=True, cwd=folder)
    return folder / "bin" / "trialbook"


def exercise(user: User) -> dict[str, Any]:
    began = time.monotonic()
    verdicts = [report["verdict"] for report in user.run("demo")]
    demonstrated = time.monotonic()
    with user.start("serve", "--port", "0") as server:
        serving, ready = "serving at" in server.stdout.readline(), time.monotonic()
        verified = serving and user.run("verify")["holds"] and user.run("backup", "backup")["projects"]
    return {
        "holds": bool(verified) and verdicts == ["not_significant", "significant"],
        "demo_seconds": round(demonstrated - began, 1),
        "first_start_seconds": round(ready - demonstrated, 1),
    }


def run_full(scratch: Path, python: str) -> Iterator[dict[str, Any]]:
    subprocess.run([*UV, "build", "--wheel", "--out-dir", scratch, ROOT], check=True)
    accounts = [pwd.getpwuid(os.geteuid()), *([pwd.getpwnam("nobody")] if os.geteuid() == 0 else [])]
    for kind, source in {"wheel": str(next(scratch.glob("*.whl"))), "git": f"git+{ROOT.as_uri()}"}.items():
        program = install(source, python, scratch / kind)
        for account in accounts:
            user = User(account, scratch / f"{kind} {account.pw_name}", program)
            yield {"from": kind, "user": account.pw_name, **exercise(user)}
        shutil.rmtree(scratch / kind)


def client_sources(scratch: Path) -> dict[str, str]:
    """With no option, uv builds an sdist and then a wheel from that."""
    sources = {"git": f"git+{ROOT.as_uri()}#subdirectory=client"}
    for kind, options in {"sdist": [], "wheel": ["--wheel"]}.items():
        subprocess.run([*UV, "build", *options, "--out-dir", scratch / kind, ROOT / "client"], check=True)
        sources[kind] = str(next((scratch / kind).glob("*.whl")))
    return sources


def run_client(scratch: Path, python: str) -> Iterator[dict[str, Any]]:
    (home := scratch / "home").mkdir()
    with service.running(ledger := scratch / "ledger") as running:
        settings = {"TRIALBOOK_URL": running.url, "TRIALBOOK_KEY": (ledger / files.ADMIN_KEY).read_text().strip()}
        for kind, source in client_sources(scratch / "built").items():
            install(source, python, client := scratch / f"client from {kind}")
            yield {"client_from": kind, **small_client.exercise(client, home, settings)}
        # Its first run compiles all that it loads.
        install(f"git+{ROOT.as_uri()}@{FIRST_RELEASE}", python, earlier := scratch / "earlier", compiled=False)
        yield small_client.compare(client, earlier, home, settings)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--python", default="/usr/bin/python3", help="one that every user can run")
    runs = {"full": run_full, "client": run_client}
    parser.add_argument("--only", choices=runs)
    given, held = parser.parse_args(), []
    for name in [given.only] if given.only else runs:
        with tempfile.TemporaryDirectory(prefix="trialbook install ") as scratch:
            os.chmod(scratch, 0o755)
            for result in runs[name](Path(scratch), given.python):
                print(json.dumps(result), flush=True)
                held.append(result["holds"])
    raise SystemExit(not all(held))
