"""Does for the official Python client what mcp-clients.js does."""

import asyncio
import json
import sys

from mcp import Client, StdioServerParameters


async def main() -> None:
    url, command, *args = sys.argv[1:]
    calls = json.load(sys.stdin)
    for mode in ("legacy", "auto"):
        for server in (StdioServerParameters(command=command, args=args), url):
            async with Client(server, mode=mode) as client:
                tools = [tool.name for tool in (await client.list_tools()).tools]
                results = [await client.call_tool(**call) for call in calls]
            seen = [result.model_dump(mode="json", by_alias=True) for result in results]
            print(json.dumps({"tools": tools, "results": seen}))


asyncio.run(main())
