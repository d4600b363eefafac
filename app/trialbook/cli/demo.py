"""A first look: one search of pure noise and one with a planted edge, in a throwaway ledger."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trialbook import files
from trialbook.cli.output import AsJson, print_json, print_table
from trialbook.errors import UnavailableError

if TYPE_CHECKING:
    from trialbook.client.book import Book
    from trialbook.client.reports import Report

commands = typer.Typer()
_TRIALS, _DAYS, _EDGE = 1_000, 2_520, 2.0


@commands.command()
def demo(
    seed: Annotated[int, typer.Option(min=0, help="Of the simulated returns.")] = 0, as_json: AsJson = False
) -> None:
    """Judge the best of 1,000 worthless strategies, and the best of 1,000 with one real edge."""
    from trialbook.client.book import Book
    from trialbook.client.connection import Connection
    from trialbook.server import service

    with (
        tempfile.TemporaryDirectory(prefix="trialbook-demo-") as scratch,
        service.running(folder := Path(scratch)) as running,
    ):
        key = (folder / files.ADMIN_KEY).read_text().strip()
        with Book(Connection(running.url, key, "default", folder / "client")) as book:
            reports = [_search(book, "pure noise", 0.0, seed), _search(book, "planted edge", _EDGE, seed + 1)]
    if as_json:
        return print_json(reports)
    typer.echo(f"Two searches of {_TRIALS:,} strategies on {_DAYS:,} simulated days. In the second, strategy=0 has a")
    typer.echo(f"true annual Sharpe of {_EDGE:g}; every other strategy is worthless.\n")
    columns = [_column(report) for report in reports]
    print_table(
        ("", *(report.search for report in reports)),
        ([label, *(column[label] for column in columns)] for label in columns[0]),
    )
    return typer.echo("\n" + "\n".join(f"{report.search}: {report.summary}" for report in reports))


def _search(book: "Book", name: str, edge: float, seed: int) -> "Report":
    import numpy as np

    returns = np.random.default_rng(seed).normal(0, 0.01, (_DAYS, _TRIALS))
    returns[:, 0] += edge * 0.01 / 252**0.5
    space = {"grid": {"strategy": list(range(_TRIALS))}}
    search = book.search(name, dataset=name, new_dataset=True, periods_per_year=252, space=space)
    days = np.busday_offset(np.datetime64("2015-01-02"), np.arange(_DAYS))
    search.record_many(returns, [{"strategy": number} for number in range(_TRIALS)], dates=days)
    return search.report()


def _column(report: "Report") -> dict[str, object]:
    winner, deflated = report.winner, report.statistics.deflated_sharpe
    if not winner or winner.p_value is None or not deflated.available:
        raise UnavailableError(report.summary)
    return {
        "Winner": winner.key,
        "Annual Sharpe": winner.annual_sharpe,
        "Naive p": winner.p_value,
        "Naive verdict": "significant" if winner.p_value <= report.alpha else "not_significant",
        "Deflated Sharpe": deflated.probability,
        "Adjusted p": winner.adjusted_p,
        "Adjusted verdict": report.verdict,
    }
