import { blame } from "../../core/call/failures.js";
import type { Extension } from "../../core/extension/extension.js";
import { toJsonValue, tooLarge } from "../../core/protocol/encode.js";
import { errorCode, STATUS_OF_KIND, ToolError, type ToolErrorKind } from "../../core/protocol/errors.js";
import { isObject, isStructured, type JsonObject, parseJson, setOwn } from "../../core/protocol/json.js";
import { CALLBACK_BODY_BYTES } from "../../core/protocol/limits.js";
import { type NativePlaces, ownMember, restoreNatives } from "../../core/protocol/natives.js";
import type { Caller } from "../../core/protocol/wire.js";

// What two extensions made with this package add to the host's protocol. They may be of different releases.

/** This header asks for a typed answer. The host never sends it, and the Python SDK ignores it. */
export const CALL_HEADER = "golem-call";

/** GET, with the name of a call that waits for the asker, gives `{ callers }`. With `?findsOut`, see `FindCallers`. */
export const CALLERS_PATH = "/v1/callers/";

export interface CallHeader extends Caller {
  /** Names for the locks that the chain's calls hold. */
  holds: string[];
  /** Where to ask which turn made the chain's first call. That call may be a task, whose turn has ended. */
  callersUrl?: string;
}

interface TypedValue {
  json?: unknown;
  natives?: NativePlaces;
}

export function encodeCallHeader(header: CallHeader): string {
  return Buffer.from(JSON.stringify(header)).toString("base64url");
}

export function decodeCallHeader(text: string): CallHeader | undefined {
  const header = parseJson(Buffer.from(text, "base64url").toString());
  const isValid =
    isObject(header) &&
    typeof header.origin === "string" &&
    Array.isArray(header.holds) &&
    Array.isArray(header.chain) &&
    header.chain.every(isObject);
  return isValid ? (header as unknown as CallHeader) : undefined;
}

function typed({ secrets }: Extension, value: unknown, what: string): TypedValue {
  const natives: NativePlaces = [];
  const json = toJsonValue(value, what, natives);
  const root = { json: secrets.redactJson(json) };
  // Bytes travel as Base64, which would be hidden whole for one secret in it.
  for (const [path, native] of root.json === json ? [] : natives) {
    const keys = ["json", ...path].map(String);
    const holder = keys.slice(0, -1).reduce<unknown>(ownMember, root);
    if (native !== "bytes" || !isStructured(holder)) continue;
    const bytes = Buffer.from(keys.reduce<unknown>(ownMember, { json }) as string, "base64");
    setOwn(holder as JsonObject, keys.at(-1) as string, secrets.redactBytes(bytes).toString("base64"));
  }
  return { ...root, natives };
}

function untyped(value: unknown): unknown {
  return isObject(value) ? restoreNatives(value.json, value.natives as NativePlaces) : undefined;
}

export function encodeValue(extension: Extension, tool: string, value: unknown): string {
  const what = `the result of ${tool}`;
  const body = JSON.stringify({ value: typed(extension, value, what) });
  if (Buffer.byteLength(body) > CALLBACK_BODY_BYTES) throw tooLarge(what);
  return body;
}

/** `ran: false` tells the caller that it may safely send the call elsewhere. */
export function encodeFailure(
  extension: Extension,
  { message, kind, name, payload, tool }: ToolError,
  ran = true,
): string {
  const error = {
    message: extension.secrets.redact(message),
    payload: typed(extension, payload, "the payload"),
    kind,
    name,
    tool,
    ran,
  };
  return JSON.stringify({ error });
}

/** The call reached a process that no longer has the tool, or is stopping. */
export class NotRun extends Error {}

/** Whether a failed attempt is sure not to have reached the tool, so that it may be made again. */
export function neverRan(error: unknown): boolean {
  return error instanceof NotRun || errorCode(error) === "ECONNREFUSED";
}

/** The value in an answer of ours, or the text in anyone else's. Throws the failure in either. */
export function decodeAnswer(tool: string, status: number, body: string): unknown {
  const answer = parseJson(body);
  if (isObject(answer) && answer.error)
    throw failureOf(status, isObject(answer.error) ? answer.error : { message: answer.error });
  if (isObject(answer) && status === 200) return "value" in answer ? untyped(answer.value) : answer.result;
  throw new ToolError(`${tool} answered with status ${status} and no result`);
}

function failureOf(status: number, { message, kind, name, payload, tool, ran }: JsonObject): Error {
  if (ran === false || (kind === undefined && status === 404)) return new NotRun(String(message));
  const foreignKind = status === 400 ? "invalid_input" : status === 401 ? "denied" : "failed";
  const known = Object.hasOwn(STATUS_OF_KIND, String(kind)) ? (kind as ToolErrorKind) : foreignKind;
  const error = new ToolError(String(message), { kind: known, payload: untyped(payload) });
  if (typeof tool === "string") blame(tool, error);
  return typeof name === "string" ? Object.assign(error, { name }) : error;
}
