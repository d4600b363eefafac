"""A progress bar for work that turns out to be long."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from trialbook.client.connection import OnProgress
from trialbook.schema.replies import Progress


@contextmanager
def shown(listener: OnProgress | None = None) -> Iterator[OnProgress]:
    """The caller's listener, or one that draws on standard error from the first report, if it is a terminal."""
    bars: list[Any] = []

    def draw(progress: Progress) -> None:
        if not bars:
            from rich.console import Console
            from rich.progress import Progress as Bar

            console = Console(stderr=True)
            bar = Bar(console=console, transient=True, disable=not (console.is_terminal or console.is_jupyter))
            bars.extend([stack.enter_context(bar), bar.add_task("")])
        bars[0].update(bars[1], description=progress.step, completed=progress.done, total=progress.total or None)

    with ExitStack() as stack:
        yield listener or draw
