"""FastMCP's proxy on standard input and output, for a URL or for a command and its arguments."""

import asyncio
import logging
import sys

from fastmcp import Client
from fastmcp.client.transports import StdioTransport
from fastmcp.server import create_proxy


async def main(first: str, *rest: str) -> None:
    # A client that is connected already is used for all calls, which is the proxy at its fastest.
    async with Client(StdioTransport(first, list(rest)) if rest else first) as client:
        await create_proxy(client).run_async(show_banner=False)


logging.getLogger("fastmcp").setLevel(logging.ERROR)
asyncio.run(main(*sys.argv[1:]))
