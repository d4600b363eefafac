"""Exporting, verifying and replaying."""

import os
import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from trialbook.cli.output import AsJson, book, print_json, print_table, printable, say
from trialbook.errors import InvalidError, VerificationError

if TYPE_CHECKING:
    from trialbook.audit.replay import Replayed
    from trialbook.audit.verify import Verified

commands = typer.Typer()
Keys = Annotated[
    list[str], typer.Option("--key", help="The verifier key, or a file that holds it. Repeat after a rotation.")
]
Checkpoints = Annotated[
    list[Path] | None,
    typer.Option("--checkpoint", exists=True, dir_okay=False, help="An earlier checkpoint to extend."),
]
Witnesses = Annotated[
    list[str],
    typer.Option("--witness", help="A witness's public key, or its file. It must have cosigned the whole log."),
]
Retired = Annotated[
    list[str], typer.Option("--retired-witness", help="A replaced witness's key, to date the entries that it saw.")
]
_HEADLINES = re.compile(
    r"verdict|trials\.(counted|recorded|failed|pruned|unfinished)|winner\.(key|annual_sharpe|ic|p_value|adjusted_p)"
    r"|statistics\.(deflated_sharpe|pbo)\.probability|trials\[0\]\.(key|annual_sharpe|ic|adjusted_p|passed)"
    r"|terms\.(first_date|budget)|entry \d+\.(verdict|observations|annual_sharpe|adjusted_p|decay)"
)


def _text(path: str | Path) -> str:
    return Path(path).read_text(encoding="utf-8-sig", errors="replace")


def read_keys(given: list[str]) -> list[str]:
    """Each is a key, or a file that holds one."""
    return [_text(key) if os.path.isfile(key) else key for key in given]


def _checkpoints(paths: list[Path] | None) -> dict[str, str]:
    return {str(path): _text(path).strip() + "\n" for path in paths or ()}


def _verified(
    bundle: str | None, keys: list[str], checkpoints: list[Path] | None, witnesses: list[str], retired: list[str]
) -> "Verified":
    """With no bundle, the live log."""
    from trialbook.audit.verify import verify

    terms: dict[str, Any] = {"witnesses": read_keys(witnesses), "retired_witnesses": read_keys(retired)}
    check = partial(verify, bundle) if bundle else book().audit
    return check(read_keys(keys), _checkpoints(checkpoints), **terms)


def _witnessing(verified: "Verified") -> dict[str, Any]:
    cosigned = [{"key": last.witness, "size": last.checkpoint.size, "time": last.time} for last in verified.cosigned]
    return {"witnesses": cosigned, "witnessed": verified.witnessed}


def _show_witnessing(verified: "Verified") -> None:
    for last in verified.cosigned:
        name = last.witness.partition("+")[0]
        typer.echo(printable(f"Witness {name} last cosigned at {last.time}, for {last.checkpoint.size:,} entries."))
    rows = [
        (
            entry.id,
            entry.kind + ", late and given up" * entry.late,
            entry.search,
            entry.recorded,
            entry.witnessed,
            entry.witness,
        )
        for entry in verified.witnessed
    ]
    if rows:
        print_table(("entry", "kind", "search", "recorded", "witnessed by", "witness"), rows)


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
    witness: Witnesses = [],  # noqa: B006
    retired_witness: Retired = [],  # noqa: B006
    as_json: AsJson = False,
) -> None:
    """Check a bundle, or the live log, against a public key. Exit 0 if it holds and 1 if it does not."""
    if bundle and not key:
        raise InvalidError("A bundle cannot vouch for itself. Give the ledger's verifier key with --key.")
    try:
        verified = _verified(bundle, key, checkpoint, witness, retired_witness)
    except VerificationError as error:
        if as_json:
            print_json({"holds": False, "error": str(error)})
        raise
    signed = verified.checkpoint
    result = {
        "holds": True,
        "origin": signed.origin,
        "size": signed.size,
        "root": signed.root.hex(),
        **_witnessing(verified),
    }
    say(as_json, result, f"Verified: {signed.size:,} entries of {signed.origin}, with root {signed.root.hex()}.")
    if not as_json:
        _show_witnessing(verified)


@commands.command()
def replay(
    bundle: str,
    key: Keys,
    checkpoint: Checkpoints = None,
    witness: Witnesses = [],  # noqa: B006
    retired_witness: Retired = [],  # noqa: B006
    every: Annotated[bool, typer.Option("--all", help="Print every value that was compared.")] = False,
    as_json: AsJson = False,
) -> None:
    """Verify a bundle, then recompute each selection and holdout test. Exit 0 if all agree and 1 if not."""
    from trialbook.audit import replay as replaying
    from trialbook.client.progress import shown
    from trialbook.schema.replies import Progress

    verified = _verified(bundle, key, checkpoint, witness, retired_witness)
    with shown() as report:
        replayed = replaying.replay(
            verified, lambda step, done, total: report(Progress(step=step, done=done, total=total))
        )
    differing = [item.id for item in replayed if not item.agrees]
    if as_json:
        print_json(
            {"holds": not differing, "size": verified.checkpoint.size, "replayed": replayed, **_witnessing(verified)}
        )
    else:
        typer.echo(f"Verified {verified.checkpoint.size:,} entries of {verified.checkpoint.origin}.")
        _show_witnessing(verified)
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
