"""Serving an agent."""

import os
from pathlib import Path
from typing import Annotated

import typer

from trialbook.cli.output import book

commands = typer.Typer()


@commands.command()
def mcp(
    folder: Annotated[
        Path | None,
        typer.Argument(
            exists=True, file_okay=False, help="The only place where files are read. [default: the working directory]"
        ),
    ] = None,
) -> None:
    """Give an agent tools to record and judge a search, over the Model Context Protocol on stdin and stdout."""
    from trialbook.agents import server
    from trialbook.agents.folder import Folder
    from trialbook.agents.tools import Tools

    confined = Folder.of(folder)
    with book() as connected:
        # The client asks git for the working directory's commit. Here that would be stale, as an agent edits its code,
        # and git would obey a configuration that the agent can write.
        os.chdir(confined.root.anchor)
        server.build(Tools(connected, confined)).run()
