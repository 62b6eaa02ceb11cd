import { closeSync, writeSync } from "node:fs";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

// A server with no SDK that writes its answers as text, so that they can be wrong. Run as a program, it is on stdio.

const inputSchema = {
  type: "object",
  properties: {
    text: { type: "string" },
    id: { type: "integer", maximum: "INT64" },
    amount: { type: "number" },
    at: { type: "string", format: "date-time" },
    free: {},
    either: { anyOf: [{ type: "integer" }, { type: "string" }] },
  },
};
const properties = { id: { type: "integer" }, code: { type: "string" }, amount: { type: "number" } };
const tools = [
  ...["say", "echo", "huge", "pid", "block", "mute"].map((name) => ({ name, inputSchema })),
  { name: "typed", inputSchema, outputSchema: { type: "object", properties, required: ["id"] } },
];

export const result = (id, value) => JSON.stringify({ jsonrpc: "2.0", id, result: value });
export const textResult = (id, text) => result(id, { content: [{ type: "text", text: String(text) }] });

/** The pieces of the answer to a request. `say` and `typed` answer with their `text`, in which ID is the request's id. */
export function* answer(json) {
  const { id, method, params } = JSON.parse(json);
  const serverInfo = { name: "rough", version: "1.0.0" };
  if (method === "initialize")
    yield result(id, { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo });
  else if (method === "tools/list") yield result(id, { tools }).replaceAll('"INT64"', "9223372036854775807");
  else if (method !== "tools/call") yield result(id, {});
  else if (params.name === "echo") yield textResult(id, /"arguments":(\{.*?\})/.exec(json)[1]);
  else if (params.name === "pid") yield textResult(id, process.pid);
  else if (params.name === "huge") {
    yield '{"result":{"content":[{"type":"text","text":"';
    for (let mebibytes = 0; mebibytes < 200; mebibytes++) yield Buffer.alloc(2 ** 20, "a");
    yield `"}]},"jsonrpc":"2.0","id":${id}}`;
  } else if (params.name === "block") {
    console.error("blocking");
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, Number(params.arguments.text));
    yield textResult(id, process.pid);
  } else if (params.name === "mute") closeSync(1);
  else yield params.arguments.text.replaceAll("ID", id);
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  for await (const json of createInterface({ input: process.stdin })) {
    if (JSON.parse(json).id === undefined) continue;
    const pieces = [...answer(json)];
    for (const piece of pieces.length > 0 ? [...pieces, "\n"] : []) writeSync(1, piece);
  }
}
