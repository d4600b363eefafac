"""Running the service and its database."""

from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

import typer

from trialbook import files

commands = typer.Typer()
DataDir = Annotated[
    Path | None, typer.Option(help="The database, signing key and first admin key. [default: in your user data folder]")
]
DatabaseUrl = Annotated[
    str | None,
    typer.Option(envvar="TRIALBOOK_DATABASE_URL", help="PostgreSQL 15+ to use in place of the embedded one."),
]


@commands.command()
def serve(
    data_dir: DataDir = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = files.DEFAULT_PORT,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    database_url: DatabaseUrl = None,
    scheduler: Annotated[
        str | None, typer.Option(envvar="TRIALBOOK_SCHEDULER", help="A Dask scheduler on which to run analyses.")
    ] = None,
) -> None:
    """Serve the API and the pages."""
    from trialbook.server import monitoring, service

    folder = (data_dir or files.data_folder()).absolute()
    monitoring.log_to_stderr()
    service.tune_process()
    with suppress(KeyboardInterrupt), service.running(folder, host, port, database_url, scheduler) as running:
        typer.echo(f"trialbook is serving at {running.url}")
        typer.echo(f"Open it in a browser and sign in with the admin key in {folder / files.ADMIN_KEY}")
        typer.echo(f"The API's documentation is at {running.url}/docs. Ctrl-C stops the server.")
        running.stopped.wait()


@commands.command()
def migrate(
    database_url: Annotated[str, typer.Option(envvar="TRIALBOOK_DATABASE_URL", help="As the database's owner.")],
    serving_role: Annotated[str | None, typer.Option(help="An existing role to give the API's rights.")] = None,
) -> None:
    """Bring an external database's schema up to date."""
    from trialbook.server.store import schema
    from trialbook.server.store.database import Database

    with closing(Database(database_url)) as database:
        schema.migrate(database, serving_role)
    typer.echo("The schema is up to date.")
