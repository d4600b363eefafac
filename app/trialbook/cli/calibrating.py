"""How often a test is wrong, and how small an effect it finds."""

from typing import Annotated

import typer

from trialbook.cli.output import AsJson, book, print_json, print_table, say
from trialbook.errors import UnavailableError

commands = typer.Typer()


@commands.command()
def calibrate(
    search: Annotated[str | None, typer.Argument(help="[default: the Gaussian reference table]")] = None,
    sharpe: Annotated[float, typer.Option(min=0.01, max=99, help="The annual Sharpe ratio to plant.")] = 1.0,
    as_json: AsJson = False,
) -> None:
    """Judge a family's own series again, with no edge and with a planted one."""
    if search is None:
        return _reference(as_json)
    found = book().search(search).report(include=[f"calibration:{sharpe:g}"]).statistics.calibration
    if not found.available:
        raise UnavailableError(found.reason)
    smallest = found.detectable_annual_sharpe
    return say(
        as_json,
        found,
        f"The {found.test} test, with its doubts, on {found.repetitions} redrawn histories of {found.trials} series:",
        f"  passes pure noise {found.null_rate:.1%} (± {found.null_error:.1%}) of the time;",
        f"  with one trial at an annual Sharpe of {found.annual_sharpe:g}, passes {found.detection_rate:.1%} "
        f"(± {found.detection_error:.1%}), and passes that trial {found.location_rate:.1%} "
        f"(± {found.location_error:.1%}).",
        "No edge that was tried is located 80% of the time."
        if smallest is None
        else f"The smallest annual Sharpe that is located 80% of the time is {smallest:.2f}.",
    )


def _reference(as_json: bool) -> None:
    from trialbook import stats

    cells = stats.reference_table()
    if as_json:
        return print_json(cells)
    typer.echo("Percent of 50,000 Gaussian families with a rejection at 5%; the control shifts one trial 3 errors.")
    rows = (
        [
            cell.trials,
            f"{cell.correlation:.1f}",
            *(f"{rate:.2f}" for rate in (cell.naive, cell.corrected, cell.control)),
        ]
        for cell in cells
    )
    return print_table(("trials", "correlation", "naive", "corrected", "control"), rows)
