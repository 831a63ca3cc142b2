"""Talks to `skillstow mcp` through the official SDK, once in each era of the protocol."""

import asyncio
import json
import sys

from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.types import CallToolResult, TextContent


def text_of(result: CallToolResult) -> str:
    content = result.content[0]
    assert isinstance(content, TextContent)
    return content.text


async def main(program: str, home: str, query: str) -> None:
    server = StdioServerParameters(command=program, args=["mcp", "--home", home])
    for mode in ["legacy", "auto"]:
        async with Client(stdio_client(server), mode=mode) as client:
            tools = await client.list_tools()
            found = await client.call_tool("skill_search", {"query": query})
            read = await client.call_tool("skill_read", {"skill": "pdf", "path": "notes/forms.md"})
            seen = {
                "protocol": client.protocol_version,
                "tools": [tool.name for tool in tools.tools],
                "found": text_of(found),
                "read": text_of(read),
            }
            print(json.dumps(seen))


asyncio.run(main(*sys.argv[1:]))
