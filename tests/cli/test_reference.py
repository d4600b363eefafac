"""docs/commands.md is the real help. Run this module to write it."""

import typer

from tests.ledgers import ROOT
from trialbook.cli.main import app

PAGE = ROOT / "docs" / "commands.md"
INTRODUCTION = """# Commands

Commands find the ledger by `TRIALBOOK_URL`, `TRIALBOOK_KEY` and `TRIALBOOK_PROJECT`, or else in the default data
folder. They exit 1 when a check does not hold, 3 on a record from a later release, and 2 on any other error.
"""


def sections(command, name, parent=None):
    context = command.context_class(command, parent, name, terminal_width=110, max_content_width=110)
    if not hasattr(command, "commands"):
        yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    for name, child in getattr(command, "commands", {}).items():
        yield from sections(child, name, context)


def reference():
    return "\n".join([INTRODUCTION, *sections(typer.main.get_command(app), "trialbook")])


def test_the_reference_is_the_real_help():
    assert PAGE.read_text(encoding="utf-8") == reference(), "run python -m tests.cli.test_reference"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
