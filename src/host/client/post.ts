import { errorCode, GolemError, UnsupportedFormat } from "../../core/protocol/errors.js";
import { isObject, type JsonObject, parseJson } from "../../core/protocol/json.js";
import { NOTES_HEADER, type ProviderNotes } from "../../core/protocol/model.js";
import { requestHeaders } from "./address.js";
import { httpRequest } from "./http.js";

interface PostOptions {
  token: string;
  signal: AbortSignal;
  /** How many bytes of the response are read. */
  limit?: number;
  headers?: Record<string, string>;
  /** Asks a provider for its notes, and gets them if it has any. */
  onNotes?: (notes: ProviderNotes) => void;
}

/** Calls a route of an extension, and reads the answer as the host does. */
export async function postToExtension(url: string, body: string, options: PostOptions): Promise<JsonObject> {
  const { token, signal, onNotes, limit = Number.POSITIVE_INFINITY } = options;
  const headers = { ...requestHeaders(token), ...options.headers, ...(onNotes && { [NOTES_HEADER]: "1" }) };
  const response = await httpRequest(url, { method: "POST", headers, body, signal });
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of response.body) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes >= limit) break;
  }
  const json = parseJson(Buffer.concat(chunks, Math.min(bytes, limit)).toString());
  const status = response.statusCode;
  if (isObject(json) && isObject(json.notes) && Array.isArray(json.notes.leftOut)) onNotes?.(json.notes as never);
  if (isObject(json) && isObject(json.error)) {
    const message = String(json.error.message ?? "");
    throw json.error.code === "unsupported_format"
      ? new UnsupportedFormat(message)
      : new GolemError(message, { status });
  }
  if (!isObject(json) || json.error || status !== 200) throw new GolemError(`status ${status}`, { status });
  return json;
}

export function isLostConnection(error: unknown): boolean {
  return ["ECONNREFUSED", "ECONNRESET", "EPIPE", "UND_ERR_SOCKET"].includes(errorCode(error) ?? "");
}
