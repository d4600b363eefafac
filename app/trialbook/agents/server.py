"""The tools behind the Model Context Protocol."""

import inspect
import logging
from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from importlib.metadata import version

from trialbook.agents.tools import Tools
from trialbook.client.reports import printable
from trialbook.errors import TrialbookError
from trialbook.installs import distribution, needed

with needed("mcp"):
    from mcp.server.mcpserver import MCPServer
    from mcp.server.mcpserver.exceptions import ToolError
    from mcp.server.mcpserver.tools import Tool
    from mcp.types import ToolAnnotations

_INSTRUCTIONS = """\
trialbook records every trial of a strategy search, and judges whether the best one is more than luck.
Call open_search once. Then for every backtest call start_trial, run it, and call finish_trial, however it ended.
A trial that is left out makes the verdict false. When you are done, call select and hand over to a person.
A high Sharpe ratio on dates that steered your search confirms nothing. Tell people the verdict as it is given."""
_warnings: ContextVar[list[str]] = ContextVar("warnings")


class _Relay(logging.Handler):
    """The client warns through its log, of a leak for one, and an agent sees only replies."""

    def emit(self, record: logging.LogRecord) -> None:
        _warnings.get([]).append(f"Warning: {printable(record.getMessage())}")


_RELAY = _Relay(logging.WARNING)


def _tool(function: Callable[..., str], reads_only: bool) -> Tool:
    @wraps(function)
    def answer(**arguments: object) -> str:
        warnings: list[str] = []
        token = _warnings.set(warnings)
        try:
            return "\n".join([function(**arguments), *warnings])
        except (TrialbookError, OSError) as error:
            raise ToolError("\n".join([str(error), *warnings])) from None
        finally:
            _warnings.reset(token)

    tool = Tool.from_function(
        answer,
        description=inspect.getdoc(function),
        annotations=ToolAnnotations(read_only_hint=reads_only, destructive_hint=False, open_world_hint=False),
        structured_output=False,
    )
    # The SDK passes over an argument that it does not know, and a misspelt `reserve` would seal nothing.
    arguments = tool.fn_metadata.arg_model
    arguments.model_config["extra"] = "forbid"
    arguments.model_rebuild(force=True)
    return tool


def build(tools: Tools) -> MCPServer:
    logging.getLogger("trialbook").addHandler(_RELAY)
    writing = (tools.open_search, tools.start_trial, tools.finish_trial, tools.select)
    reading = (tools.was_tried, tools.report, tools.plan, tools.overview)
    return MCPServer(
        "trialbook",
        instructions=_INSTRUCTIONS,
        version=version(distribution()),
        tools=[*(_tool(tool, False) for tool in writing), *(_tool(tool, True) for tool in reading)],
        log_level="WARNING",
    )
