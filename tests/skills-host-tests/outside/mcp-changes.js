// Reads a resource, gets a prompt and waits for two changes with the official TypeScript client,
// in both revisions and on both transports, and prints what it saw as lines of JSON.
// Usage: node mcp-changes.js URL PROGRAM ARGUMENT...
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [url, command, ...args] = process.argv.slice(2);
const uri = "test://watched-resource";

async function hear(client, method, call) {
  const heard = new Promise((resolve) => client.setNotificationHandler(method, resolve));
  await client.callTool(call);
  return (await heard).method;
}

for (const isModern of [false, true]) {
  const options = isModern ? { versionNegotiation: { mode: { pin: "2026-07-28" } } } : {};
  for (const transport of [new StdioClientTransport({ command, args }), new StreamableHTTPClientTransport(new URL(url))]) {
    const client = new Client({ name: "test", version: "1" }, options);
    await client.connect(transport);
    const { contents } = await client.readResource({ uri: "test://template/7/data" });
    const { messages } = await client.getPrompt({
      name: "test_prompt_with_arguments",
      arguments: { arg1: "tea", arg2: "coffee" },
    });
    await (isModern
      ? client.listen({ toolsListChanged: true, resourceSubscriptions: [uri] })
      : client.subscribeResource({ uri }));
    const heard = [
      await hear(client, "notifications/tools/list_changed", { name: "test_trigger_tool_change" }),
      await hear(client, "notifications/resources/updated", { name: "resource_touch", arguments: { uri } }),
    ];
    const revision = client.getNegotiatedProtocolVersion();
    await client.close();
    console.log(JSON.stringify({ revision, resource: contents[0].text, prompt: messages[0].content.text, heard }));
  }
}
