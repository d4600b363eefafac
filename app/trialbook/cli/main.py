"""The `trialbook` command."""

import atexit
import gc
import io
import sys

import typer

from trialbook.cli import (
    agents,
    auditing,
    calibrating,
    claiming,
    deciding,
    demo,
    following,
    importing,
    keys,
    overview,
    reading,
    ruling,
    sealing,
    serving,
    witnessing,
)
from trialbook.cli.output import printable
from trialbook.errors import TrialbookError, UnknownVersionError, VerificationError
from trialbook.installs import needed

_EXIT_CODES: dict[type, int] = {VerificationError: 1, UnknownVersionError: 3}

app = typer.Typer(
    help="A research-record ledger: every trial on an append-only log, every winner judged against all of them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (
    serving,
    demo,
    importing,
    overview,
    reading,
    deciding,
    sealing,
    claiming,
    following,
    ruling,
    calibrating,
    auditing,
    witnessing,
    agents,
):
    app.add_typer(module.commands)
app.add_typer(keys.keys, name="keys")
app.add_typer(keys.projects, name="projects")


def main(arguments: list[str] | None = None) -> None:
    """Exit 1 when a check does not hold, 3 for a record from a later release, and 2 for any other error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Names may hold more than the locale's encoding does.
    # Histories and imports are millions of objects that never die, and need no collecting at exit either.
    gc.set_threshold(50_000, 50, 100)
    atexit.register(gc.freeze)
    # httpx would import Rich and Pygments for a command of its own, which takes a tenth of a short command's time.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    try:
        with needed():
            app(arguments, prog_name="trialbook")
    except (TrialbookError, OSError) as error:
        typer.echo(f"error: {printable(error)}", err=True)
        sys.exit(_EXIT_CODES.get(type(error), 2))
