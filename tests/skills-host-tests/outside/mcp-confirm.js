// Adds a note with each official TypeScript client, on both transports, then declines and confirms
// its deletion, and prints what each saw as a line of JSON.
// Usage: node mcp-confirm.js URL TOKEN PROGRAM ARGUMENT...
import * as v2 from "@modelcontextprotocol/client";
import { StdioClientTransport as Stdio2 } from "@modelcontextprotocol/client/stdio";
import { Client as Client1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as Stdio1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as Http1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const [url, token, command, ...args] = process.argv.slice(2);
const modern = { versionNegotiation: { mode: { pin: "2026-07-28" } } };
const requestInit = { headers: { Authorization: `Bearer ${token}` } };

for (const [Client, Stdio, Http, elicit, options] of [
  [Client1, Stdio1, Http1, ElicitRequestSchema, {}],
  [v2.Client, Stdio2, v2.StreamableHTTPClientTransport, "elicitation/create", {}],
  [v2.Client, Stdio2, v2.StreamableHTTPClientTransport, "elicitation/create", modern],
]) {
  for (const transport of [new Stdio({ command, args }), new Http(new URL(url), { requestInit })]) {
    const capabilities = { elicitation: {} };
    const client = new Client({ name: "test", version: "1" }, { ...options, capabilities });
    const seen = [];
    const answers = [{ action: "decline" }, { action: "accept", content: {} }];
    client.setRequestHandler(elicit, (request) => {
      seen.push(request.params.message);
      return answers.shift();
    });
    await client.connect(transport);
    await client.callTool({ name: "note_add", arguments: { name: "tea", text: "Brew it." } });
    for (let round = 0; round < 2; round++) {
      const result = await client.callTool({ name: "note_delete", arguments: { name: "tea" } });
      const index = await client.readResource({ uri: "notes://index" });
      seen.push(result.isError, index.contents[0].text);
    }
    await client.close();
    console.log(JSON.stringify(seen));
  }
}
