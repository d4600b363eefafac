"""Access keys and projects."""

from typing import Annotated, Literal

import typer

from trialbook.cli.output import AsJson, book, print_json, print_table, say

keys = typer.Typer(help="Make, list and revoke access keys.", no_args_is_help=True)
projects = typer.Typer(help="Make and list projects.", no_args_is_help=True)


@keys.command("create")
def create_key(
    name: Annotated[str, typer.Argument(help="The author that its entries will carry.")],
    role: Annotated[Literal["reader", "researcher", "steward", "admin"], typer.Option()] = "researcher",
    project: Annotated[str | None, typer.Option(help="[default: TRIALBOOK_PROJECT, or default]")] = None,
    all_projects: Annotated[bool, typer.Option("--all-projects", help="Let it reach every project.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make a key and print its secret, which is shown this once."""
    connection = book().connection
    body = {"name": name, "role": role, "project": None if all_projects else project or connection.project}
    key = connection.bare("POST", "/v1/keys", json=body).json()
    say(as_json, key, key["key"])


@keys.command("list")
def list_keys(as_json: AsJson = False) -> None:
    """List keys, without their secrets."""
    found = book().connection.bare("GET", "/v1/keys").json()
    if as_json:
        return print_json(found)
    columns = ("name", "role", "project", "created", "revoked")
    return print_table(columns, ([key[name] or "all" * (name == "project") for name in columns] for key in found))


@keys.command("revoke")
def revoke_key(name: str, as_json: AsJson = False) -> None:
    """Stop a key from working. Its entries stay."""
    from trialbook.client.connection import path

    say(as_json, book().connection.bare("DELETE", path("v1", "keys", name)).json(), f"Key {name!r} is revoked.")


@keys.command("verifier")
def verifier_key(
    log: Annotated[bool, typer.Option("--log", help="Name it for this project's log, as C2SP software needs.")] = False,
    as_json: AsJson = False,
) -> None:
    """Print the public key that an auditor or a witness needs."""
    key = book().log_key() if log else book().verifier_key()
    say(as_json, {"verifier_key": key}, key)


@projects.command("create")
def create_project(name: str, as_json: AsJson = False) -> None:
    """Add a project, with a log of its own."""
    say(
        as_json, book().connection.bare("POST", "/v1/projects", json={"name": name}).json(), f"Project {name!r} exists."
    )


@projects.command("list")
def list_projects(as_json: AsJson = False) -> None:
    """List the projects that the key reaches."""
    found = book().connection.bare("GET", "/v1/projects").json()
    say(as_json, found, *(project["name"] for project in found))
