"""Runs one PostgreSQL program in the current folder, and stops it when its parent dies or sends SIGTERM.

This is a process of its own because a parent that is killed can stop nothing. It is run by path and imports
only the standard library, so that it starts in milliseconds.

Usage: guard.py PARENT_PID LOCK_FD SCRATCH_FOLDER PROGRAM [ARGUMENT]...
"""

import contextlib
import ctypes
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

PR_SET_PDEATHSIG, PR_CAPBSET_READ, PR_SET_SECUREBITS = 1, 23, 28
PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS, PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE = 36, 38, 47, 2
SECBIT_NO_SETUID_FIXUP = 4
CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH, CAPABILITY_VERSION = 1, 2, 0x20080522
LINUX = sys.platform == "linux"
PATIENCE_SECONDS = 60

_libc = ctypes.CDLL(None, use_errno=True)


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _prctl(option: int, first: int, second: int = 0) -> int:
    return _checked(_libc.prctl(option, *map(ctypes.c_ulong, (first, second, 0, 0))))


def _leave_root() -> None:
    """Become the data's owner, as PostgreSQL refuses root, but keep the right to pass through 0700 folders.

    A default container lacks the read-only capability, so there the wider one has to serve.
    """
    capability = CAP_DAC_READ_SEARCH if _prctl(PR_CAPBSET_READ, CAP_DAC_READ_SEARCH) else CAP_DAC_OVERRIDE
    owner = os.stat(".")
    # Without this bit setuid drops the capability, and access(2), which PostgreSQL uses, ignores it.
    _prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP)
    os.setgroups([])
    os.setgid(owner.st_gid)
    os.setuid(owner.st_uid)
    header = (ctypes.c_uint32 * 2)(CAPABILITY_VERSION, 0)
    _checked(_libc.capset(header, (ctypes.c_uint32 * 6)(*[1 << capability] * 3)))
    _prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability)
    _prctl(PR_SET_NO_NEW_PRIVS, 1)


def _prepare_child() -> None:
    if os.geteuid() == 0:
        try:
            _leave_root()
        except (OSError, AttributeError) as error:
            message = f"PostgreSQL refuses root, and this system lets it be no other user ({error})."
            print(message, "Run trialbook as a normal user.", file=sys.stderr, flush=True)
            os._exit(1)
    if LINUX:
        _prctl(PR_SET_PDEATHSIG, signal.SIGINT)


def _end_orphans() -> None:
    """End the backends of a killed postmaster: a busy one would hold the data until its query finished."""
    for stat in Path("/proc").glob("[0-9]*/stat") if LINUX else ():
        with contextlib.suppress(OSError, IndexError):
            if int(stat.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                os.kill(int(stat.parent.name), signal.SIGKILL)
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()


def guard(parent: int, lock: int, scratch: str, command: list[str]) -> int:
    """Run the command to its end. It inherits the lock, as does every process that it forks."""
    asked_to_stop: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: asked_to_stop.append(number))
    if LINUX:
        _prctl(PR_SET_CHILD_SUBREAPER, 1)
    child = subprocess.Popen(command, pass_fds=[lock], preexec_fn=_prepare_child)
    last_wanted = time.monotonic()
    while child.poll() is None:
        if asked_to_stop or os.getppid() != parent:
            overdue = time.monotonic() - last_wanted > PATIENCE_SECONDS
            child.send_signal(signal.SIGQUIT if overdue else signal.SIGINT)
        else:
            last_wanted = time.monotonic()
        time.sleep(0.03)
    _end_orphans()
    if os.getppid() != parent:
        shutil.rmtree(scratch, ignore_errors=True)
    return child.returncode


if __name__ == "__main__":
    sys.exit(guard(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3], sys.argv[4:]))
