"""A server on FastMCP, for the gateway to front. With a port as its argument, it serves HTTP."""

import sys
from decimal import Decimal

from fastmcp import Context, FastMCP
from fastmcp.exceptions import ToolError
from fastmcp.utilities.types import Image
from pydantic import BaseModel

server = FastMCP("shop")


class Line(BaseModel):
    item: str
    price: Decimal
    count: int = 1


class Total(BaseModel):
    amount: Decimal
    items: list[str]


@server.tool(annotations={"readOnlyHint": True})
def order_total(lines: list[Line], discount: tuple[int, int] | None = None) -> Total:
    """Adds up an order."""
    part, whole = discount or (0, 1)
    amount = sum((line.price * line.count for line in lines), Decimal(0))
    return Total(amount=amount - amount * part / whole, items=[line.item for line in lines])


@server.tool
def word_count(text: str) -> int:
    """Counts words."""
    if not text:
        raise ToolError("the text is empty")
    return len(text.split())


@server.tool
def logo() -> Image:
    """Draws the logo."""
    return Image(data=b"\x89PNG\r\n\x1a\n", format="png")


@server.tool
async def stock_count(context: Context) -> None:
    """Counts the stock."""
    await context.report_progress(0.5, 1, "half of it")


if len(sys.argv) > 1:
    server.run("http", host="127.0.0.1", port=int(sys.argv[1]), show_banner=False)
else:
    server.run(show_banner=False)
