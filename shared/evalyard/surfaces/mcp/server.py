"""The tools as an MCP server for one caller."""

import json
from importlib.metadata import version
from typing import Any

import anyio
from mcp import MCPError, types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from evalyard.core.client import Client
from evalyard.core.errors import EvalyardError
from evalyard.features.platform.orgs.operations import whoami
from evalyard.features.platform.tools.schemas import in_brief
from evalyard.features.platform.tools.tool import Tool
from evalyard.surfaces.mcp.groups import ALL
from evalyard.surfaces.mcp.own_tools import OwnTool, get_schema, run_suite_file
from evalyard.surfaces.mcp.toolbox import ABOUT_FILES, ABOUT_REPLIES, INSTRUCTIONS, call_tool, tools_for

_VERSION = version("evalyard")
# The few tools that take a case or an agent would each repeat every kind of it, and be most of what `all` costs.
_LONGEST_SCHEMA = 8_000


def build_server(client: Client, groups: frozenset[str], *, reads_files: bool = False) -> Server[Any]:
    """Operations block, so each runs in a thread and a long wait holds up no other request."""
    brief = ALL not in groups
    runs_files = reads_files and "evals" in groups
    instructions = INSTRUCTIONS if "evals" in groups else ABOUT_REPLIES
    own = [OwnTool.of(run_suite_file, "destroy", client)] if runs_files else []
    own.append(OwnTool.of(get_schema, "read", client))

    async def list_tools(_: object, params: object) -> types.ListToolsResult:
        try:
            caller = await anyio.to_thread.run_sync(client.call, whoami, {})
        except EvalyardError as error:
            raise MCPError(types.INTERNAL_ERROR, error.message) from None
        return types.ListToolsResult(
            tools=[_described(tool, brief) for tool in (*own, *tools_for(caller.role, groups))]
        )

    async def call(_: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        reply = await anyio.to_thread.run_sync(call_tool, client, params.name, params.arguments or {}, groups, own)
        return types.CallToolResult(content=[types.TextContent(text=reply.text)], is_error=reply.is_error)

    return Server(
        "evalyard",
        version=_VERSION,
        instructions=f"{instructions}\n{ABOUT_FILES}" if runs_files else instructions,
        on_list_tools=list_tools,
        on_call_tool=call,
        # No argument travels in a header. Without this, the SDK lists the tools on every call to find that out.
        get_tool_input_schema=lambda name: None,
    )


def serve_stdio(client: Client, groups: frozenset[str]) -> None:
    """Returns when stdin closes. Meanwhile the SDK points stdout at stderr, so nothing else reaches the protocol."""
    server = build_server(client, groups, reads_files=True)

    async def serve() -> None:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(serve)


def _described(tool: Tool, brief: bool) -> types.Tool:
    brief = brief or len(json.dumps(tool.input_schema)) > _LONGEST_SCHEMA
    return types.Tool(
        name=tool.name,
        title=tool.title,
        description=tool.description,
        input_schema=in_brief(tool.input_schema) if brief else tool.input_schema,
        annotations=types.ToolAnnotations(read_only_hint=tool.read_only, destructive_hint=tool.destructive),
    )
