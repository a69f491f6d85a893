"""Does for the official Python client what mcp-confirm.js does."""

import asyncio
import json
import sys

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult


async def visit(server, mode, revision):
    seen = []
    answers = [ElicitResult(action="decline"), ElicitResult(action="accept", content={})]

    async def answer(_context, params):
        seen.append(params.message)
        return answers.pop(0)

    async with Client(server, mode=mode, elicitation_callback=answer) as client:
        assert client.protocol_version == revision
        await client.call_tool("note_add", {"name": "tea", "text": "Brew it."})
        for _ in range(2):
            result = await client.call_tool("note_delete", {"name": "tea"})
            index = await client.read_resource("notes://index")
            seen += [result.is_error, index.contents[0].text]
    print(json.dumps(seen))


async def main():
    url, token, command, *args = sys.argv[1:]
    for mode, revision in (("legacy", "2025-11-25"), ("auto", "2026-07-28")):
        await visit(StdioServerParameters(command=command, args=args), mode, revision)
        async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}) as http:
            await visit(streamable_http_client(url, http_client=http), mode, revision)


asyncio.run(main())
