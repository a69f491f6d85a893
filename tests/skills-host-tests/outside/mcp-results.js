// Lists a server's tools and makes calls with the official TypeScript client, which holds each
// result to its tool's output schema, and prints what it saw as JSON.
// Usage: node mcp-results.js CALLS PROGRAM ARGUMENT...
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [calls, command, ...args] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
const { tools } = await client.listTools();
const results = [];
for (const [name, input] of JSON.parse(calls)) {
  results.push(await client.callTool({ name, arguments: input }, undefined, { onprogress() {} }));
}
await client.close();
console.log(JSON.stringify({ tools: tools.map((tool) => tool.name).toSorted(), results }));
