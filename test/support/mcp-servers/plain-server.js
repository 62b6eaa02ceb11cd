import { createInterface } from "node:readline";

// A stdio server with no SDK, for habits that no SDK has. Its argument names the habit.

const [, , habit] = process.argv;
const line = (message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`;
const text = (value) => ({ content: [{ type: "text", text: String(value) }] });
const failure = (more) => ({ result: { ...text("no stock"), isError: true, ...more } });
const details = { name: "SoldOut", kind: "declared", payload: { left: 0 } };

const answers = {
  env: ({ name }) => ({ result: text(process.env[name]) }),
  args: () => ({ result: text(process.argv.slice(3).join(" ")) }),
  cwd: () => ({ result: text(process.cwd()) }),
  long: () => ({ result: text("word ".repeat(2000)) }),
  structured: () => failure({ structuredContent: { left: 2 } }),
  detailed: () => failure({ _meta: { "golem-agent-sdk/error": details } }),
  unknown_kind: () => failure({ _meta: { "golem-agent-sdk/error": { kind: "constructor" } } }),
  protocol: () => ({ error: { code: -32000, message: "over quota", data: { retryIn: 5 } } }),
  counting: () => ({ result: text("counted") }),
  hang: () => undefined,
};

const inputSchema = { type: "object", properties: { name: { type: "string" } } };
const annotations = { destructiveHint: true, idempotentHint: true, openWorldHint: false };
const few = [
  ...Object.keys(answers).map((name) => ({ name, description: name, inputSchema })),
  { name: "wipe", title: "Wipe the disk", description: "Wipes.", inputSchema, annotations },
  { name: "task_only", inputSchema, execution: { taskSupport: "required" } },
  { name: "task_maybe", description: "Either way.", inputSchema, execution: { taskSupport: "optional" } },
];
const many = Array.from({ length: 600 }, (_, index) => ({
  name: `tool${index}`,
  description: `${index === 417 ? "Feeds the giraffe." : "Does a chore."} ${"More text. ".repeat(180)}`,
  inputSchema,
}));

function answer({ method, params }) {
  if (habit === "refuses") return { error: { code: -32600, message: "not today" } };
  if (method === "initialize") {
    const serverInfo = { name: "plain", version: "1.0.0" };
    return { result: { protocolVersion: "2024-11-05", capabilities: { tools: {} }, serverInfo } };
  }
  if (method === "tools/list") return { result: { tools: habit === "many" ? many : few } };
  if (method === "tools/call")
    return (answers[params.name] ?? (() => ({ result: text(params.name) })))(params.arguments);
  if (habit === "exits") process.exit(1);
  // It never answers anything again.
  return void input.close();
}

const input = createInterface({ input: process.stdin }).on("line", (json) => {
  const request = JSON.parse(json);
  const reply = request.id === undefined || habit === "silent" ? undefined : answer(request);
  const { name, _meta: { progressToken } = {} } = request.params ?? {};
  const params = { progressToken, progress: 1, total: 2, message: "half way" };
  // In one write with the result, as happens when a server is quick.
  const progress = name === "counting" ? line({ method: "notifications/progress", params }) : "";
  if (reply) process.stdout.write(progress + line({ id: request.id, ...reply }));
});
setInterval(() => {}, 1000);
