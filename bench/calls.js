import { isDeepStrictEqual } from "node:util";
import { Connection, requestText } from "./connection.js";

/** One call of each of the ten functions, with its right result. Every load goes round this list. */
export const CALLS = [
  ["greet", { name: "Ada" }, "Hello, Ada!"],
  ["add", { a: 19, b: 23.5 }, "42.5"],
  ["shout", { text: "mind the gap" }, "MIND THE GAP"],
  ["repeat", { text: "né" }, "néné"],
  ["words", { text: "one two three four" }, "4"],
  ["clamp", { value: 140, low: 0, high: 100 }, "100"],
  ["swap", { text: "tea for two", old: "t", fresh: "s" }, "sea for swo"],
  ["toggle", { label: "lamp", on: true }, "lamp is on"],
  ["rectangle", { width: 3, height: 4 }, '{"area":12,"perimeter":14}'],
  ["ping", {}, "pong"],
].map(([name, args, result]) => ({ name, args, result }));

export function jsonOf({ status, body }) {
  if (status !== 200) throw new Error(`status ${status}: ${body}`);
  return JSON.parse(body.toString());
}

function check({ name, result }, text) {
  // Python spaces its JSON differently.
  if (text === result || (result.startsWith("{") && isDeepStrictEqual(JSON.parse(text), JSON.parse(result)))) return;
  throw new Error(`${name} gave ${JSON.stringify(text)}, and not ${JSON.stringify(result)}`);
}

export function golemRequest(token, path, body) {
  const json = body && JSON.stringify(body);
  return Buffer.from(requestText(body ? "POST" : "GET", path, `Authorization: Bearer ${token}\r\n`, json));
}

/** Gives `call(connection, oneOfCalls)`, which resolves to the answer once it has been checked. */
export function golemCaller(token) {
  const requests = new Map();
  return async (connection, call) => {
    if (!requests.has(call)) requests.set(call, golemRequest(token, `/v1/tools/${call.name}`, call.args));
    const answer = await connection.send(requests.get(call));
    check(call, jsonOf(answer).result);
    return answer;
  };
}

/** The same for MCP, after the handshake that opens a session. */
export async function mcpCaller(url) {
  const protocolVersion = "2025-11-25";
  let headers = "Accept: application/json, text/event-stream\r\n";
  const message = (fields) => requestText("POST", "/", headers, JSON.stringify({ jsonrpc: "2.0", ...fields }));
  const params = { protocolVersion, capabilities: {}, clientInfo: { name: "bench", version: "1.0.0" } };
  const first = await Connection.open(url);
  const opened = await first.send(message({ id: 0, method: "initialize", params }));
  headers += `${/^mcp-session-id: .*/im.exec(opened.head)[0]}\r\nMcp-Protocol-Version: ${protocolVersion}\r\n`;
  await first.send(message({ method: "notifications/initialized" }));
  first.close();

  let lastId = 0;
  return async (connection, call) => {
    const params = { name: call.name, arguments: call.args };
    const answer = await connection.send(message({ id: ++lastId, method: "tools/call", params }));
    check(call, jsonOf(answer).result?.content[0].text);
    return answer;
  };
}
