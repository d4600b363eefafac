"""Selecting, sealing, exposing and retracting, and the gate for a deployment pipeline."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from trialbook.cli.output import AsJson, SearchName, book, print_json, say
from trialbook.errors import InvalidError

if TYPE_CHECKING:
    from trialbook.client.reports import Report

commands = typer.Typer()
Reason = Annotated[str, typer.Option(help="Why. It goes on the record.")]
_MEETS = {
    "confirmed": ("confirmed",),
    "significant": ("confirmed", "significant"),
    "needs_holdout": ("confirmed", "significant", "needs_holdout"),
}


@commands.command()
def select(
    search: SearchName,
    expect_position: Annotated[int | None, typer.Option(help="Refuse if the family has changed since.")] = None,
    winner: Annotated[str | None, typer.Option(help="Name the winner's key, with --reason and --code.")] = None,
    reason: Annotated[str | None, typer.Option(help="Why that winner.")] = None,
    code: Annotated[Path | None, typer.Option(help="The file of the code that chose it.")] = None,
    as_json: AsJson = False,
) -> None:
    """Apply the search's rule, and record its choice."""
    from trialbook.client.provenance import content_hash

    manual = {"key": winner, "reason": reason, "code_sha256": code and content_hash(code)}
    if any(manual.values()) and not all(manual.values()):
        raise InvalidError("A manual choice takes all of --winner, --reason and --code.")
    chosen = book().search(search).select(expect_position, manual if winner else None)
    return print_json(chosen) if as_json else typer.echo(chosen)


@commands.command()
def seal(
    name: str,
    dataset: Annotated[str, typer.Option()],
    start: Annotated[str, typer.Option(help="The first sealed date.")],
    end: Annotated[str, typer.Option(help="The last sealed date, which may be still to come.")],
    embargo_days: Annotated[int, typer.Option(help="Calendar days kept clear around the range.")] = 0,
    alpha: float = 0.05,
    viewer: Annotated[list[str] | None, typer.Option(help="A key that may look. [default: any researcher]")] = None,
    interim_look: Annotated[list[str] | None, typer.Option(help="The end date of a planned earlier look.")] = None,
    deposit: Annotated[Path | None, typer.Option(exists=True, dir_okay=False, help="The sealed data.")] = None,
    new_dataset: Annotated[bool, typer.Option("--new-dataset", help="Create the dataset.")] = False,
    as_json: AsJson = False,
) -> None:
    """Seal a range of a dataset's dates as a holdout."""
    ledger = book()
    terms = {"embargo_days": embargo_days, "alpha": alpha, "viewers": viewer, "interim_looks": interim_look or []}
    holdout = ledger.seal(name, dataset=dataset, start=start, end=end, new_dataset=new_dataset, **terms)
    if deposit:
        ledger.deposit(name, deposit)
        holdout = holdout.model_copy(update={"deposited": True})
    spent = " It is already exposed, so a look will confirm nothing." if holdout.exposed else ""
    say(as_json, holdout, f"Holdout {name!r} seals {holdout.start} to {holdout.end} of {dataset!r}.{spent}")


@commands.command()
def expose(
    holdout: str,
    selection: Annotated[int | None, typer.Option(help="Spend the look on this selection.")] = None,
    look: Annotated[int, typer.Option(help="Which of the planned looks.")] = 1,
    data: Annotated[Path | None, typer.Option(help="Save the deposited data here.")] = None,
    reason: Annotated[str | None, typer.Option(help="Instead, declare that the range was already seen.")] = None,
    as_json: AsJson = False,
) -> None:
    """Look at a holdout, or own up to having seen it."""
    if selection is not None and reason is None:
        opened = book().look(holdout, selection, look)
        exposure = opened.exposure
        if data:
            data.write_bytes(opened.data())
    elif reason is not None and selection is None:
        exposure = book().declare_exposure(holdout, reason)
    else:
        raise InvalidError("Give either --selection or --reason.")
    worth = "is confirmatory" if exposure.confirmatory else "confirms nothing"
    say(as_json, exposure, f"Exposure {exposure.id} of {holdout!r} is recorded, and {worth}.")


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
def gate(
    selection: Annotated[str, typer.Argument(help="A selection's id, or a search's name for its newest.")],
    require: Annotated[
        Literal["confirmed", "significant", "needs_holdout"], typer.Option(help="The least verdict that passes.")
    ] = "confirmed",
    as_json: AsJson = False,
) -> None:
    """Exit 0 if a selection has the required verdict and still stands, and 1 if not."""
    ledger = book()
    ledger.sync()
    ids = [int(selection)] if selection.isdecimal() else ledger.search(selection).details().selections
    if not ids:
        raise InvalidError(f"Search {selection!r} has no selection. Record one with `trialbook select`.")
    chosen = ledger.selection(ids[-1])
    objections = [it.message for it in chosen.since if it.code == "selected_trial_retracted"]
    if chosen.verdict not in _MEETS[require]:
        objections.append(f"Its verdict is {chosen.verdict}, and the gate requires {require}.")
    elif chosen.verdict != "confirmed" and chosen.since:
        # An in-sample verdict is about the whole history, so it must hold on the history as it is now.
        now = ledger.search(chosen.search).report()
        if now.verdict not in _MEETS[require] or _winner(now) != _winner(chosen.report):
            objections.append(f"The history has changed since: now {_winner(now)} wins, with {now.verdict}.")
    result = {"selection": chosen.id, "verdict": chosen.verdict, "passed": not objections, "objections": objections}
    say(
        as_json,
        result,
        f"Selection {chosen.id} {'does not pass' if objections else 'passes'}: {chosen.verdict}.",
        *objections,
    )
    raise typer.Exit(bool(objections))


def _winner(report: "Report") -> str:
    return f"{report.winner.key!r} (attempt {report.winner.attempt})" if report.winner else "nothing"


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
