import type { ToolSurface } from "../../core/call/types.js";
import { isObject, parseJson } from "../../core/protocol/json.js";
import { HOST_REQUEST_MS } from "../../core/protocol/limits.js";
import type { Registration } from "../../core/protocol/wire.js";
import { requestHeaders } from "../client/address.js";
import { httpRequest } from "../client/http.js";
import { CALL_HEADER } from "./envelope.js";

export function toolUrl(callbackUrl: string, name = ""): string {
  return `${callbackUrl.replace(/\/+$/, "")}/v1/tools${name && `/${encodeURIComponent(name)}`}`;
}

/** Whether it may have tools behind a search, of which the host knows nothing. */
export function hasSearch({ tools = [] }: Registration): boolean {
  const names = new Set(tools.map(({ name }) => name));
  return [...names].some((name) => name.endsWith("_call") && names.has(name.replace(/call$/, "search")));
}

/** Asks an extension about one tool or all. One that was not made with this package is known only by its registration. */
export async function describeTools(
  { callback_url, tools = [] }: Registration,
  { only, token }: { only?: string; token: string },
): Promise<ToolSurface[]> {
  const headers = { ...requestHeaders(token), [CALL_HEADER]: "describe" };
  const request = { method: "GET", headers, signal: AbortSignal.timeout(HOST_REQUEST_MS) };
  const { statusCode, body } = await httpRequest(toolUrl(callback_url, only), request);
  const answer = parseJson(await body.text());
  if (statusCode === 503) throw new Error("its extension is shutting down");
  if (isObject(answer) && Array.isArray(answer.tools)) return answer.tools;
  return tools
    .filter(({ name }) => only === undefined || name === only)
    .map(({ name, description = "", parameters }) => ({
      ...{ name, path: [name], description, input: parameters },
      ...{ output: { type: "string" }, errors: [], readOnly: false },
    }));
}
