"""Install as a stranger would, then run `trialbook demo` and `trialbook serve` outside the checkout.

    python -m benchmarks.install

The wheel is built from the working tree, and the git URL gives the last commit. Root runs each as `nobody` too.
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

ROOT = Path(__file__).resolve().parents[1]
UV = [sys.executable, "-m", "uv", "--quiet"]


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


def install(source: str, python: str, folder: Path) -> Path:
    subprocess.run([*UV, "venv", "--python", python, folder], check=True)
    options = ["--python", folder / "bin" / "python", "--compile-bytecode", "--link-mode=copy"]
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


def run(scratch: Path, python: str) -> Iterator[dict[str, Any]]:
    scratch.chmod(0o755)
    subprocess.run([*UV, "build", "--wheel", "--out-dir", scratch, ROOT], check=True)
    accounts = [pwd.getpwuid(os.geteuid()), *([pwd.getpwnam("nobody")] if os.geteuid() == 0 else [])]
    for kind, source in {"wheel": str(next(scratch.glob("*.whl"))), "git": f"git+{ROOT.as_uri()}"}.items():
        program = install(source, python, scratch / kind)
        for account in accounts:
            user = User(account, scratch / f"{kind} {account.pw_name}", program)
            yield {"from": kind, "user": account.pw_name, **exercise(user)}
        shutil.rmtree(scratch / kind)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--python", default="/usr/bin/python3", help="one that every user can run")
    python, held = parser.parse_args().python, []
    with tempfile.TemporaryDirectory(prefix="trialbook install ") as scratch:
        for result in run(Path(scratch), python):
            print(json.dumps(result), flush=True)
            held.append(result["holds"])
    raise SystemExit(not all(held))
