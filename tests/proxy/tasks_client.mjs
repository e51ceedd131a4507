// Calls a tool with the TypeScript SDK's tasks extension, and prints each task that it sees.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { TasksClientExtension } from "@modelcontextprotocol/client/ext/tasks";

const tasks = new TasksClientExtension();
const client = new Client(
  { name: "tasks-test", version: "1" },
  { versionNegotiation: { mode: "auto" }, extensions: [tasks] },
);
const requestInit = { headers: { Authorization: `Bearer ${process.env.TOKEN}` } };
await client.connect(new StreamableHTTPClientTransport(new URL(process.env.URL), { requestInit }));
await client.listTools();
const { task } = await tasks.callTool(JSON.parse(process.env.CALL));
console.log(JSON.stringify(task));
console.log(JSON.stringify(await tasks.waitFor(task.taskId)));
await client.close();
