"""How often a test is wrong, and how small an effect it finds."""

from typing import Annotated

import typer

from trialbook.cli.output import AsJson, book, print_json, print_table, say
from trialbook.errors import UnavailableError

commands = typer.Typer()


@commands.command()
def calibrate(
    search: Annotated[str | None, typer.Argument(help="[default: the Gaussian reference table]")] = None,
    as_json: AsJson = False,
) -> None:
    """Run the primary test on a family's own series with no effect, and with a planted one."""
    if search is None:
        return _reference(as_json)
    found = book().search(search).report(include=["calibration"]).statistics.calibration
    if not found.available:
        raise UnavailableError(found.reason)
    smallest = "none that was tried"
    if found.detectable_effect is not None:
        smallest = (
            f"{found.detectable_effect:.1f} standard errors, an annual Sharpe of {found.detectable_annual_sharpe:.2f}"
        )
    return say(
        as_json,
        found,
        f"The {found.test} test on {found.repetitions} redrawn histories of {found.trials} of this family's series:",
        f"  passes pure noise {found.null_rate:.1%} of the time;",
        f"  with one trial shifted {found.effect:g} standard errors, detects it {found.detection_rate:.1%} "
        f"and locates it {found.location_rate:.1%} of the time.",
        f"The smallest effect located 80% of the time is {smallest}.",
    )


def _reference(as_json: bool) -> None:
    from trialbook import stats

    cells = stats.reference_table()
    if as_json:
        return print_json(cells)
    typer.echo("Percent of 50,000 Gaussian families with a rejection at 5%; the control shifts one trial 3 errors.")
    rows = (
        [it.trials, f"{it.correlation:.1f}", *(f"{rate:.2f}" for rate in (it.naive, it.corrected, it.control))]
        for it in cells
    )
    return print_table(("trials", "correlation", "naive", "corrected", "control"), rows)
