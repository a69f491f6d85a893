"""Does for the official Python client what mcp-changes.js does."""

import asyncio
import json
import sys
from contextlib import AsyncExitStack

from mcp import Client, StdioServerParameters

URI = "test://watched-resource"


async def visit(server, mode):
    notifications = asyncio.Queue()
    async with AsyncExitStack() as stack:
        client = Client(server, mode=mode, message_handler=notifications.put)
        await stack.enter_async_context(client)
        resource = await client.read_resource("test://template/7/data")
        arguments = {"arg1": "tea", "arg2": "coffee"}
        prompt = await client.get_prompt("test_prompt_with_arguments", arguments)
        if mode == "legacy":
            await client.subscribe_resource(URI)
        else:
            listening = client.listen(tools_list_changed=True, resource_subscriptions=[URI])
            await stack.enter_async_context(listening)
        heard = []
        for call in (("test_trigger_tool_change", {}), ("resource_touch", {"uri": URI})):
            await client.call_tool(*call)
            heard.append((await asyncio.wait_for(notifications.get(), 60)).method)
        return {
            "revision": client.protocol_version,
            "resource": resource.contents[0].text,
            "prompt": prompt.messages[0].content.text,
            "heard": heard,
        }


async def main():
    url, command, *args = sys.argv[1:]
    for mode in ("legacy", "auto"):
        for server in (StdioServerParameters(command=command, args=args), url):
            print(json.dumps(await visit(server, mode)))


asyncio.run(main())
