"""Reports and listings."""

from pathlib import Path
from typing import Annotated

import typer

from trialbook.cli.output import AsJson, At, SearchName, book, print_json, print_table, say, show_rows

commands = typer.Typer()


@commands.command()
def report(
    search: SearchName,
    position: At = None,
    include: Annotated[list[str] | None, typer.Option(help="A costly diagnostic: procedure or calibration.")] = None,
    html: Annotated[Path | None, typer.Option(help="Save the search's page as one self-contained file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Judge a search's winner against everything that was tried."""
    from trialbook.client.connection import path

    ledger = book()
    found = ledger.search(search).report(position, include or ())
    if html:
        ledger.connection.download(
            path("searches", search, "report.html"), html, position=found.position, include=include
        )
    if as_json:
        print_json(found)
    else:
        typer.echo(f"Saved {html}: {found.verdict} at position {found.position}." if html else found)


@commands.command()
def searches(
    name: Annotated[str | None, typer.Argument(help="Show this one's protocol.")] = None, as_json: AsJson = False
) -> None:
    """List searches with their verdicts, the most recently active first, or inspect one."""
    from trialbook.schema.overview import JudgedSearch

    if name is None:
        ledger = book()
        rows = (row for leader in ledger.overview().candidates for row in leader.members)
        verdicts = {row.search: row.verdict for row in rows if row.current}
        judged = [JudgedSearch(**dict(info), verdict=verdicts.get(info.name)) for info in ledger.searches()]
        return show_rows(as_json, judged, "name", "dataset", "verdict", "attempts", "selections", "last_activity")
    found = book().search(name).details()
    facts = found.model_dump(exclude={"protocol", "holdouts"}) | found.protocol.model_dump(exclude_none=True)
    facts |= {"space": f"{found.protocol.space.size:,} candidates"} if found.protocol.space else {}
    return print_json(found) if as_json else print_table(("field", "value"), facts.items())


@commands.command()
def trials(
    search: SearchName,
    key: Annotated[str | None, typer.Argument(help="Show everything about this trial.")] = None,
    sort: Annotated[str, typer.Option(help="A column, such as annual_sharpe or adjusted_p.")] = "id",
    descending: Annotated[bool, typer.Option("--descending", help="Largest first.")] = False,
    status: Annotated[str | None, typer.Option(help="completed, failed, pruned or started.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="[default: 50 in a table, else all]")] = None,
    out: Annotated[Path | None, typer.Option(help="Save the table as .csv or .parquet.")] = None,
    position: At = None,
    as_json: AsJson = False,
) -> None:
    """List a search's trials with their statistics, inspect one, or save them all."""
    from trialbook.cli import tables
    from trialbook.errors import NotFoundError

    write = tables.writer(out) if out else None
    limit = limit or (None if out or key or as_json else 50)
    query = {"sort": sort, "order": "desc" if descending else "asc", "status": status, "position": position}
    rows = book().search(search).trials(limit, None, contains=key, **query)
    if key is not None:
        rows[:] = [row for row in rows if row.key == key]
        if not rows:
            raise NotFoundError(f"Search {search!r} has no trial {key!r}.")
    if write:
        write(rows.to_frame())
        say(as_json, {"trials": len(rows), "file": out}, f"Saved {len(rows):,} trials to {out}.")
    elif key and not as_json:
        print_table(("field", "value"), (pair for row in rows for pair in row if pair[1] is not None))
    else:
        figures = [
            column
            for column in ("annual_sharpe", "ic", "score")
            if any(getattr(row, column) is not None for row in rows)
        ]
        show_rows(as_json, rows, "key", "attempt", "status", *figures, "observations", "p_value", "adjusted_p", "fate")
        if len(rows) == limit and not as_json:
            typer.echo(f"These are the first {limit}; --limit shows more.", err=True)


@commands.command()
def datasets(
    name: Annotated[str | None, typer.Argument(help="Show this one's revisions.")] = None, as_json: AsJson = False
) -> None:
    """List datasets, or inspect one."""
    from trialbook.record.history import find

    found = book().datasets()
    if name is None:
        return show_rows(as_json, found, "name", "searches", "holdouts", "linked")
    one = find("dataset", name, {dataset.name: dataset for dataset in found})
    return (
        print_json(one)
        if as_json
        else show_rows(False, one.revisions, "id", "time", "start", "end", "content_sha256", "note")
    )


@commands.command()
def holdouts(
    name: Annotated[str | None, typer.Argument(help="Show this one's exposures.")] = None, as_json: AsJson = False
) -> None:
    """List holdouts, or inspect one."""
    from trialbook.record.history import find

    found = book().holdouts()
    if name is None:
        return show_rows(as_json, found, "name", "dataset", "start", "end", "deposited", "exposed")
    one = find("holdout", name, {holdout.name: holdout for holdout in found})
    columns = ("id", "kind", "time", "author", "search", "key", "selection", "confirmatory")
    return print_json(one) if as_json else show_rows(False, one.exposures, *columns)


@commands.command()
def selection(id: int, as_json: AsJson = False) -> None:
    """Show a recorded selection, and what has happened since."""
    found = book().selection(id)
    return print_json(found) if as_json else typer.echo(found)


@commands.command()
def log(
    after: Annotated[int | None, typer.Option(min=0, help="Start after this position. [default: the newest]")] = None,
    limit: Annotated[int, typer.Option(min=1, max=10_000)] = 20,
    as_json: AsJson = False,
) -> None:
    """List the log's entries. With --json, each has the exact text that is hashed."""
    ledger = book()
    after = max(0, ledger.entries(limit=1).total - limit) if after is None else after
    show_rows(as_json, ledger.entries(after, limit).items, "position", "kind", "time", "author", "leaf_hash")


@commands.command()
def checkpoint() -> None:
    """Print the newest signed checkpoint. Keep it somewhere that the server cannot reach."""
    typer.echo(book().checkpoint().encode(), nl=False)
