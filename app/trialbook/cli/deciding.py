"""Selecting, retracting, and sending what waits."""

from pathlib import Path
from typing import Annotated

import typer

from trialbook.cli.output import AsJson, SearchName, book, print_json, say
from trialbook.errors import InvalidError

commands = typer.Typer()
Reason = Annotated[str, typer.Option(help="Why. It goes on the record.")]


@commands.command()
def select(
    search: SearchName,
    expect_position: Annotated[int | None, typer.Option(help="Refuse if the family has changed since.")] = None,
    winner: Annotated[str | None, typer.Option(help="Name the winner's key, with --reason and --code.")] = None,
    reason: Annotated[str | None, typer.Option(help="Why that winner.")] = None,
    code: Annotated[Path | None, typer.Option(help="The file of the code that chose it.")] = None,
    keep_code: Annotated[bool, typer.Option("--keep-code", help="Record its text, and not only its hash.")] = False,
    as_json: AsJson = False,
) -> None:
    """Apply the search's rule, and record its choice."""
    from trialbook.client.provenance import content_hash

    manual = {"key": winner, "reason": reason, "code_sha256": code and content_hash(code)}
    if any(manual.values()) and not all(manual.values()):
        raise InvalidError("A manual choice takes all of --winner, --reason and --code.")
    if code and keep_code:
        manual = {"key": winner, "reason": reason, "code": code.read_bytes().decode(errors="replace")}
    chosen = book().search(search).select(expect_position, manual if winner else None)
    return print_json(chosen) if as_json else typer.echo(chosen)


@commands.command()
def void(search: SearchName, reason: Reason, as_json: AsJson = False) -> None:
    """Retract every attempt so far, after a bug that they share. They still count, and their reruns can win."""
    ledger = book()
    ledger.search(search).void(reason)
    ledger.sync()
    say(as_json, {"search": search}, f"Every attempt of {search!r} so far is retracted, and still counts.")


@commands.command()
def retract(
    search: SearchName,
    key: str,
    reason: Reason,
    attempt: Annotated[int | None, typer.Option(help="[default: all of them]")] = None,
    as_json: AsJson = False,
) -> None:
    """Bar a trial from winning. It still counts."""
    ledger = book()
    ledger.search(search).retract(key, reason, attempt)
    ledger.sync()
    say(as_json, {"search": search, "key": key, "attempt": attempt}, f"Trial {key!r} is retracted, and still counts.")


@commands.command()
def sync(
    retry: Annotated[bool, typer.Option("--retry", help="Also send again what the ledger refused.")] = False,
    folder: Annotated[Path | None, typer.Option(exists=True, help="Send this folder, which an error named.")] = None,
    as_json: AsJson = False,
) -> None:
    """Send the trials that wait on this machine for the project, under any key."""
    sent = book().sync(retry, folder)
    where = f"in {folder}" if folder else "on this machine for the project"
    say(as_json, {"sent": sent}, f"Sent {sent:,} waiting trial records. None is left {where}.")
