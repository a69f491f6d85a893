"""A server on FastMCP with one planted fault in each tool but the first, for `test` to find."""

import os
import sys
import time

from fastmcp import FastMCP
from fastmcp.exceptions import ToolError
from fastmcp.tools import ToolResult
from mcp.types import CallToolResult

server = FastMCP("planted")
READS = {"readOnlyHint": True}
LENGTH = {"type": "object", "properties": {"length": {"type": "integer", "maximum": 9}}}


class Unchecked(ToolResult):
    """A result that FastMCP sends without holding it to the output schema."""

    def to_mcp_result(self):
        return CallToolResult(content=self.content, structuredContent=self.structured_content)


@server.tool(annotations=READS)
def shout(text: str) -> str:
    """Has no fault: an error for a valid input is an answer."""
    if not text:
        raise ToolError("there is nothing to shout")
    return text.upper()


@server.tool(annotations=READS)
def parse(text: str) -> str:
    """Ends the process at a NUL."""
    if "\0" in text:
        os._exit(3)
    return text


@server.tool(annotations=READS)
def first_line(text: str) -> str:
    """Hangs at a carriage return."""
    while "\r" in text:
        time.sleep(1)
    return text


@server.tool(annotations=READS, output_schema=LENGTH)
def measure(text: str) -> ToolResult:
    """Breaks its own schema for a long text."""
    return Unchecked(structured_content={"length": len(text)})


@server.tool(annotations=READS)
def halve(number: int) -> int:
    """Takes "3" and `true` for numbers, as pydantic does unless it is strict."""
    return number // 2


@server.tool
def wipe() -> None:
    """Must not run unless it is named."""
    open("wiped", "w").close()


if len(sys.argv) > 1:
    server.run("http", host="127.0.0.1", port=int(sys.argv[1]), show_banner=False)
else:
    server.run(show_banner=False)
