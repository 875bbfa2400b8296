"""The tools over a record, as an MCP server."""

import asyncio
import json
from typing import Any

from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from zonepilot.analysis.asking.answering import INSTRUCTIONS
from zonepilot.core.version import __version__
from zonepilot.llm.chat import ToolCall
from zonepilot.llm.tools import Toolbox


def serve_tools(toolbox: Toolbox) -> None:
    """Until the client closes its end."""

    async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
        tools = [
            types.Tool(
                name=each.name,
                description=each.description,
                input_schema=each.parameters,
                annotations=types.ToolAnnotations(
                    read_only_hint=each.name != "propose_fact", destructive_hint=False, open_world_hint=False
                ),
            )
            for each in toolbox.tools
        ]
        return types.ListToolsResult(tools=tools)

    one_at_a_time = asyncio.Lock()

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        async with one_at_a_time:
            result = await asyncio.to_thread(
                toolbox.call, ToolCall("", params.name, json.dumps(params.arguments or {}))
            )
        return types.CallToolResult(
            content=[types.TextContent(text=result.text)],
            structured_content=json.loads(result.text),
            is_error=result.error is not None,
        )

    server = Server(
        "zonepilot",
        version=__version__,
        instructions=f"{INSTRUCTIONS} Call `site` first.",
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )

    async def serve() -> None:
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    asyncio.run(serve())
