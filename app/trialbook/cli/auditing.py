"""Exporting, verifying and replaying."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trialbook.cli.output import AsJson, book, print_json, print_table, printable, say
from trialbook.errors import InvalidError, VerificationError

if TYPE_CHECKING:
    from trialbook.audit.replay import Replayed

commands = typer.Typer()
Keys = Annotated[
    list[str], typer.Option("--key", help="The verifier key, or a file that holds it. Repeat after a rotation.")
]
Checkpoints = Annotated[
    list[Path] | None,
    typer.Option("--checkpoint", exists=True, dir_okay=False, help="An earlier checkpoint to extend."),
]
_HEADLINES = re.compile(
    r"verdict|trials\.(counted|recorded|failed|pruned|unfinished)|winner\.(key|annual_sharpe|ic|p_value|adjusted_p)"
    r"|statistics\.(deflated_sharpe|pbo)\.probability|trials\[0\]\.(key|annual_sharpe|ic|adjusted_p|passed)"
)


def _text(path: str | Path) -> str:
    return Path(path).read_text(encoding="utf-8-sig", errors="replace")


def _keys(given: list[str]) -> list[str]:
    return [_text(key) if os.path.isfile(key) else key for key in given]


def _checkpoints(paths: list[Path] | None) -> dict[str, str]:
    return {str(path): _text(path).strip() + "\n" for path in paths or ()}


@commands.command()
def export(
    out: Annotated[Path, typer.Option(help="Where to save the bundle.")],
    search: Annotated[str | None, typer.Option(help="Hold only this family's series. [default: all]")] = None,
    as_json: AsJson = False,
) -> None:
    """Save an audit bundle: the project's whole log, and the series that its selections need."""
    size = book().export(out, search).stat().st_size
    say(as_json, {"file": out, "bytes": size}, f"Saved {out} ({size:,} bytes).")


@commands.command()
def verify(
    bundle: Annotated[str | None, typer.Argument(help="[default: the live ledger]")] = None,
    key: Keys = [],  # noqa: B006
    checkpoint: Checkpoints = None,
    as_json: AsJson = False,
) -> None:
    """Check a bundle, or the live log, against a public key. Exit 0 if it holds and 1 if it does not."""
    from trialbook.audit import verify as audit

    if bundle and not key:
        raise InvalidError("A bundle cannot vouch for itself. Give the ledger's verifier key with --key.")
    try:
        if bundle:
            signed = audit.verify(bundle, _keys(key), _checkpoints(checkpoint)).checkpoint
        else:
            signed = book().verify(_keys(key), _checkpoints(checkpoint))
    except VerificationError as error:
        if as_json:
            print_json({"holds": False, "error": str(error)})
        raise
    result = {"holds": True, "origin": signed.origin, "size": signed.size, "root": signed.root.hex()}
    say(as_json, result, f"Verified: {signed.size:,} entries of {signed.origin}, with root {signed.root.hex()}.")


@commands.command()
def replay(
    bundle: str,
    key: Keys,
    checkpoint: Checkpoints = None,
    every: Annotated[bool, typer.Option("--all", help="Print every value that was compared.")] = False,
    as_json: AsJson = False,
) -> None:
    """Verify a bundle, then recompute each selection and holdout test. Exit 0 if all agree and 1 if not."""
    from trialbook.audit import replay as replaying
    from trialbook.audit import verify as audit
    from trialbook.client.progress import shown
    from trialbook.schema.replies import Progress

    verified = audit.verify(bundle, _keys(key), _checkpoints(checkpoint))
    with shown() as report:
        replayed = replaying.replay(
            verified, lambda step, done, total: report(Progress(step=step, done=done, total=total))
        )
    differing = [item.id for item in replayed if not item.agrees]
    if as_json:
        print_json({"holds": not differing, "size": verified.checkpoint.size, "replayed": replayed})
    else:
        typer.echo(f"Verified {verified.checkpoint.size:,} entries of {verified.checkpoint.origin}.")
        for item in replayed:
            _show(item, every)
    if differing:
        raise VerificationError(
            f"Entry {differing[0]} does not replay: its recorded values are not what the log gives."
        )
    if not as_json:
        typer.echo("\nEverything replays." if replayed else "It holds no selection, so there is nothing to replay.")


def _show(item: "Replayed", every: bool) -> None:
    heading = f"Entry {item.id}: {item.kind} in search {item.search!r}, {len(item.comparisons):,} values compared"
    typer.echo(f"\n{printable(heading)}")
    rows = (row for row in item.comparisons if every or not row.agrees or _HEADLINES.fullmatch(row.name))
    cells = (
        [row.name, _exactly(row.recorded), _exactly(row.recomputed), "yes" if row.agrees else "NO"]
        for row in rows
        if row.recorded is not None or not row.agrees
    )
    print_table(("value", "recorded", "recomputed", "agrees"), cells)
    if item.retired:
        typer.echo(f"Retired, and so not recomputed: {', '.join(item.retired)}.")
    for number, stage in enumerate(item.stages, 1):
        kept = ", ".join(pick.key for pick in stage.survivors[:10]) + " and more" * (stage.survived > 10)
        typer.echo(
            printable(f"Stage {number}: {stage.survived:,} of {stage.entrants:,} kept by {stage.metric}: {kept}")
        )
        for fallen in stage.fell:
            typer.echo(printable(f"  {fallen.count:,} {fallen.reason}, such as {'; '.join(fallen.examples)}"))


def _exactly(value: object) -> str:
    return f"{value:.9g}" if isinstance(value, float) else str(value)[:200]


@commands.command()
def trust(as_json: AsJson = False) -> None:
    """Accept the log as it is now, after a restore or a lost signing key that you know of."""
    ledger = book()
    ledger.connection.trust()
    size = ledger.entries(limit=1).total
    key = ledger.verifier_key()
    say(
        as_json,
        {"size": size, "verifier_key": key},
        f"This machine now trusts the log of {size:,} entries signed by {key}.",
    )
