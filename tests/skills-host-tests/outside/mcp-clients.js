// Lists the tools and makes the calls on standard input with each official TypeScript client,
// on both transports, and prints what each saw as a line of JSON.
// Usage: node mcp-clients.js URL PROGRAM ARGUMENT...
import { json } from "node:stream/consumers";

import * as v2 from "@modelcontextprotocol/client";
import { StdioClientTransport as Stdio2 } from "@modelcontextprotocol/client/stdio";
import { Client as Client1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as Stdio1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as Http1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [url, command, ...args] = process.argv.slice(2);
const calls = await json(process.stdin);
const modern = { versionNegotiation: { mode: { pin: "2026-07-28" } } };

for (const [Client, Stdio, Http, options] of [
  [Client1, Stdio1, Http1, {}],
  [v2.Client, Stdio2, v2.StreamableHTTPClientTransport, {}],
  [v2.Client, Stdio2, v2.StreamableHTTPClientTransport, modern],
]) {
  for (const transport of [new Stdio({ command, args }), new Http(new URL(url))]) {
    const client = new Client({ name: "test", version: "1" }, options);
    await client.connect(transport);
    const { tools } = await client.listTools();
    const results = await Promise.all(calls.map((call) => client.callTool(call)));
    await client.close();
    console.log(JSON.stringify({ tools: tools.map((tool) => tool.name), results }));
  }
}
