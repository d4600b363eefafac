"""Running the service and its database."""

from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

import typer

from trialbook import files
from trialbook.cli.output import AsJson, say
from trialbook.errors import SetupError

commands = typer.Typer()
DataDir = Annotated[
    Path | None, typer.Option(help="The database, signing key and first admin key. [default: in your user data folder]")
]
DatabaseUrl = Annotated[
    str | None,
    typer.Option(envvar="TRIALBOOK_DATABASE_URL", help="PostgreSQL 15+ to use in place of the embedded one."),
]


def _folder(given: Path | None) -> Path:
    return (given or files.data_folder()).absolute()


def _logs(sizes: dict[str, int]) -> list[str]:
    return [f"  {name}: {size:,} entries" for name, size in sorted(sizes.items())]


@commands.command()
def serve(
    data_dir: DataDir = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = files.DEFAULT_PORT,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    database_url: DatabaseUrl = None,
    scheduler: Annotated[
        str | None, typer.Option(envvar="TRIALBOOK_SCHEDULER", help="A Dask scheduler on which to run analyses.")
    ] = None,
    witness: Annotated[
        list[str] | None,
        typer.Option(
            envvar="TRIALBOOK_WITNESSES", metavar="KEY@URL", help="A witness to ask for cosignatures. Repeatable."
        ),
    ] = None,
) -> None:
    """Serve the API and the pages."""
    from trialbook.server import monitoring, service
    from trialbook.server.witnesses.remote import Remote

    folder, witnesses = _folder(data_dir), list(map(Remote.parse, witness or ()))
    monitoring.log_to_stderr()
    service.tune_process()
    with (
        suppress(KeyboardInterrupt),
        service.running(folder, host, port, database_url, scheduler, witnesses=witnesses) as running,
    ):
        typer.echo(f"trialbook is serving at {running.url}")
        typer.echo(f"Open it in a browser and sign in with the admin key in {folder / files.ADMIN_KEY}")
        typer.echo(f"The API's documentation is at {running.url}/docs. Ctrl-C stops the server.")
        running.stopped.wait()
        raise SetupError("The HTTP server stopped by itself. The log has the place.")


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


@commands.command()
def backup(
    file: Annotated[Path, typer.Argument(help="A new file. It will hold keys and sealed data.")],
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Save the whole ledger and its signing key. The server may keep running."""
    from trialbook.server import backups

    sizes = backups.back_up(_folder(data_dir), database_url, file).sizes
    heading = f"Saved {file}. It holds the signing key and sealed data, so keep it private."
    say(as_json, {"file": file, "projects": sizes}, heading, *_logs(sizes))


@commands.command()
def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="From `trialbook backup`.")],
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Load a backup into a new data folder or an empty database. A ledger is never overwritten."""
    from trialbook.server import backups

    sizes = backups.restore(folder := _folder(data_dir), database_url, file).sizes
    advice = "A client that saw later entries will report a rollback, until `trialbook trust` is run there."
    say(as_json, {"data_dir": folder, "projects": sizes}, f"Restored into {folder}.", *_logs(sizes), advice)


@commands.command()
def rotate_key(
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
    lost: Annotated[bool, typer.Option("--lost", help="The old key is gone, and cannot vouch for the new.")] = False,
    as_json: AsJson = False,
) -> None:
    """Replace the signing key. Stop every API process first."""
    from trialbook.server import folder as data_folder
    from trialbook.server import signing

    folder = _folder(data_dir)
    with data_folder.existing_ledger(folder, database_url) as directory, files.locked(folder):
        *earlier, new = signing.rotate(folder, directory, lost)
    say(
        as_json,
        {"verifier_key": new, "earlier": earlier},
        f"The verifier key is now {new}",
        *(f"Earlier checkpoints verify with {key}" for key in earlier),
        "Each client must run `trialbook trust`." if lost else "Clients follow by themselves.",
        f"Copy {folder / signing.KEY} to any other API process, and take a new backup.",
    )


@commands.command()
def new_admin_key(data_dir: DataDir = None, database_url: DatabaseUrl = None, as_json: AsJson = False) -> None:
    """Make an admin key without having one, and put it in the data folder. The server may keep running."""
    from trialbook.server import folder as data_folder

    folder = _folder(data_dir)
    with data_folder.existing_ledger(folder, database_url) as directory:
        name = data_folder.add_admin(folder, directory)
    file = folder / files.ADMIN_KEY
    say(
        as_json, {"name": name, "file": file}, f"Key {name!r} is in {file}. Revoke the lost ones with `trialbook keys`."
    )
