"""Running a witness."""

import logging
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from trialbook import files
from trialbook.cli.auditing import read_keys
from trialbook.cli.output import AsJson, say, show_rows
from trialbook.errors import InvalidError, SetupError, VerificationError

commands = typer.Typer()
_PORT = files.DEFAULT_PORT + 1


@commands.command()
def witness(
    key: Annotated[
        list[str], typer.Option(help="A ledger's verifier key, or a file that holds it. Repeat for others.")
    ] = [],  # noqa: B006
    data_dir: Annotated[
        Path | None, typer.Option(help="Its key, checkpoints and evidence. [default: in your user data folder]")
    ] = None,
    name: Annotated[str | None, typer.Option(help="Its name, on the first start. [default: a random one]")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = _PORT,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    evidence: Annotated[
        bool, typer.Option("--evidence", help="Only list the forks and rollbacks that it was shown. Exit 1 if any.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Cosign a ledger's checkpoints with the time, and never a fork or a rollback. Run it away from the ledger."""
    from trialbook import listening
    from trialbook.record.signed_notes import Verifier
    from trialbook.witness import service

    folder = (data_dir or files.witness_folder()).absolute()
    if evidence:
        return _list_evidence(folder, as_json)
    if not key:
        raise InvalidError("Name the ledger to witness with --key, from `trialbook keys verifier`.")
    keys = list(map(Verifier.parse, read_keys(key)))
    logging.basicConfig(format="%(asctime)s %(message)s")
    listening.stop_on_signals()
    with suppress(KeyboardInterrupt), service.running(folder, keys, name, host, port) as running:
        say(
            as_json,
            {"url": running.url, "key": running.key},
            f"The witness is serving at {running.url}",
            f"Its public key, for `trialbook verify --witness`, is {running.key}",
            f"The ledger's operator runs: trialbook serve --witness {shlex.quote(f'{running.key}@{running.url}')}",
        )
        running.stopped.wait()
        raise SetupError("The HTTP server stopped by itself. The log has the place.")


def _list_evidence(folder: Path, as_json: bool) -> None:
    from trialbook.witness.memory import evidence_in

    if (found := evidence_in(folder)) or as_json:
        show_rows(as_json, found, "time", "origin", "offence", "held_size", "shown_size")
    else:
        typer.echo("The witness has been shown no fork and no rollback.")
    if found:
        raise VerificationError(f"The witness refused {len(found):,} checkpoints. Each is in {folder / 'evidence'}.")
