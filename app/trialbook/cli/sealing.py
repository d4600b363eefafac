"""Reserving and sealing dates, and looking at them."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trialbook.cli.output import AsJson, book, say
from trialbook.errors import InvalidError

if TYPE_CHECKING:
    from trialbook.client.holdouts import Look
    from trialbook.schema.holdouts import SealedHoldout

commands = typer.Typer()
NewDataset = Annotated[bool, typer.Option("--new-dataset", help="Create the dataset.")]


@commands.command()
def reserve(
    dataset: str,
    start: Annotated[str | None, typer.Option(help="The first sealed date.")] = None,
    end: Annotated[str | None, typer.Option(help="The last sealed date.")] = None,
    share: Annotated[float | None, typer.Option(help="Instead, the last share of its newest revision's dates.")] = None,
    new_dataset: NewDataset = False,
    as_json: AsJson = False,
) -> None:
    """Seal DATASET-reserve. Any researcher may, while the dataset has no result."""
    if [start is None, end is None] != [share is not None] * 2:
        raise InvalidError("Give either --start and --end, or --share.")
    _say_sealed(as_json, book().reserve(dataset, (start, end) if share is None else share, new_dataset=new_dataset))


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
    new_dataset: NewDataset = False,
    as_json: AsJson = False,
) -> None:
    """Seal a range of a dataset's dates as a holdout."""
    ledger = book()
    terms = {"embargo_days": embargo_days, "alpha": alpha, "viewers": viewer, "interim_looks": interim_look or []}
    holdout = ledger.seal(name, dataset=dataset, start=start, end=end, new_dataset=new_dataset, **terms)
    if deposit:
        ledger.deposit(name, deposit)
        holdout = holdout.model_copy(update={"deposited": True})
    _say_sealed(as_json, holdout)


def _say_sealed(as_json: bool, holdout: "SealedHoldout") -> None:
    sealed = f"Holdout {holdout.name!r} seals {holdout.start} to {holdout.end} of {holdout.dataset!r}."
    worth = holdout.plan.summary if holdout.plan else "It is already exposed, so a look will confirm nothing."
    say(as_json, holdout, sealed, worth)


@commands.command()
def expose(
    holdout: str,
    selection: Annotated[
        list[int] | None, typer.Option(help="Spend the look on this selection. Repeat it to share the look.")
    ] = None,
    look: Annotated[int, typer.Option(help="Which of the planned looks.")] = 1,
    data: Annotated[Path | None, typer.Option(help="Save the deposited data here.")] = None,
    reason: Annotated[str | None, typer.Option(help="Instead, declare that the range was already seen.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Look even if that spends an overlapping holdout.")] = False,
    as_json: AsJson = False,
) -> None:
    """Look at a holdout, or own up to having seen it."""
    if (not selection) == (reason is None):
        raise InvalidError("Give either --selection or --reason.")
    if reason is not None:
        declared = book().declare_exposure(holdout, reason)
        return say(as_json, declared, f"Exposure {declared.id} of {holdout!r} is recorded, and confirms nothing.")
    looks = book().look(holdout, selection or [], look, force=force)
    if data:
        data.write_bytes(looks.data())
    return say(as_json, looks[0].exposure, *(line for opened in looks for line in _opened(opened)))


def _opened(look: "Look") -> list[str]:
    exposure, worth = look.exposure, "is confirmatory" if look.confirmatory else "confirms nothing"
    recorded = f"Exposure {exposure.id} of {exposure.holdout!r} is recorded, and {worth}."
    return [recorded, *([look.plan.summary] if look.plan else [])]


@commands.command()
def conclude(
    exposure: Annotated[int, typer.Argument(help="The id that `expose` printed.")],
    file: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, help="Dated returns: one column, or one for each pick's key.")
    ],
    benchmark: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="If the search's benchmark lacks these dates.")
    ] = None,
    factors: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="If the search's factors lack these dates.")
    ] = None,
    factors_percent: Annotated[bool, typer.Option("--factors-percent", help="That file is in percent.")] = False,
    ended: Annotated[str | None, typer.Option(help="Why the returns stop before the sealed range does.")] = None,
    as_json: AsJson = False,
) -> None:
    """Post a look's results, and print its verdict."""
    from trialbook.importers import read_columns, read_factors, read_series

    frame = read_columns(file)
    results = frame.iloc[:, 0] if len(frame.columns) == 1 else {str(key): frame[key] for key in frame}
    against, later = benchmark and read_series(benchmark), factors and read_factors(factors, factors_percent)
    reply = book().exposure(exposure).record(results, benchmark=against, factors=later, ended=ended)
    findings = (f"{finding.message} {finding.remedy or ''}".strip() for finding in reply.findings)
    say(as_json, reply, f"Look {exposure}: {reply.verdict}.", reply.summary, *findings)
