import { addAbortSignal, Readable } from "node:stream";
import type { ReadableStream } from "node:stream/web";
import type { Extension } from "../../extension/extension.js";
import { encodeWithin, hasBody, tooLarge, type Unread } from "../../protocol/encode.js";
import { ToolError } from "../../protocol/errors.js";
import { parseJson, quoteLongNumbers } from "../../protocol/json.js";
import { CALLBACK_BODY_BYTES } from "../../protocol/limits.js";
import { type NativePlaces, restoreNatives } from "../../protocol/natives.js";
import { formatPath } from "../../schema/explain.js";
import { shorten } from "../../util/text.js";
import { setTimeLimit } from "../../util/time-limit.js";
import type { Call } from "../call.js";
import { Cancellation } from "../cancellation.js";
import { timedOut } from "../failures.js";
import { noteOn } from "./headers.js";
import { type Attachment, UNKNOWN_TYPE } from "./parts.js";

const TEXT_TYPE =
  /^$|^text\/|json|yaml|(java|ecma|type)script|urlencoded|[/+.-](xml|toml|csv|sql|graphql|markdown|sh|subrip|pem-file|jwt|n-triples|rfc822)\s*(;|$)/i;
const MOST_ITEMS = 1_000_000;
const FAILURE_SHOWN = 2000;

/** Gives what stands in a result for the body of a response or a blob. */
type Place = (body: Attachment, holder: object) => unknown;

/** A part of a result whose content cannot be had. The message says what it is, and the fix. */
class Unreadable extends Error {}

/**
 * A copy of a result with the content of each promise, response, blob and iterator in its place. JSON would make `{}`
 * of them all. Reading has the tool's time limit anew.
 */
export async function withContents(call: Call, result: unknown, first: Unread[], place: Place): Promise<unknown> {
  const { name, tool } = call;
  const reading = new Cancellation();
  const stopFollowing = call.cancellation.onCancel((reason) => reading.cancel(reason));
  const timer = setTimeLimit(
    () => reading.cancel(timedOut(`${name} ran, but reading its result`, tool.timeout)),
    tool.timeout,
  );
  const contents = new Map<object, unknown>();
  async function read([part, path]: Unread): Promise<void> {
    if (contents.has(part)) return;
    contents.set(part, undefined);
    try {
      const body = hasBody(part) ? await bodyIn(call.extension, part, name, reading.signal) : undefined;
      if (part === result && hasBody(part) && "status" in part) call.responseNote = noteOn(part);
      contents.set(part, await (hasBody(part) ? body && place(body, part) : contentOf(part)));
    } catch (error) {
      throw error instanceof Unreadable ? unreadable(name, error.message, path) : error;
    }
  }
  try {
    for (let unread = first; ; ) {
      await reading.race(Promise.all(unread.map(read)));
      const places: NativePlaces = [];
      const encoded = encodeWithin(result, CALLBACK_BODY_BYTES, places, contents);
      if (encoded.isCut) throw tooLarge(`${name} ran, but its result`);
      if (encoded.unread.length === 0) return restoreNatives(encoded.json, places);
      ({ unread } = encoded);
    }
  } finally {
    clearTimeout(timer);
    stopFollowing();
  }
}

/** A fault of the tool's code, and not a reason to call it again. */
export function unreadable(tool: string, problem: string, path: Unread[1] = []): Error {
  return new TypeError(
    `${tool} did run, but its result${path.length > 0 ? ` at ${formatPath(path)}` : ""} is ${problem}.`,
  );
}

function contentOf(part: object): unknown {
  if ("then" in part) return part;
  if (part instanceof RegExp) return String(part);
  if (part instanceof ArrayBuffer) return new Uint8Array(part);
  if (part instanceof DataView) return new Uint8Array(part.buffer, part.byteOffset, part.byteLength);
  if (Symbol.asyncIterator in part) {
    if (part instanceof Readable) part.destroy();
    throw new Unreadable("a stream or an async generator. Collect it into a string or an array, or use `streams`");
  }
  if (Symbol.iterator in part) return itemsOf(part as Iterable<unknown>);
  const { constructor: type } = part;
  const isBare =
    Reflect.ownKeys(Object.getPrototypeOf(part)).every((key) => key === "constructor") &&
    !/#|extends/.test(String(type));
  if (isBare) return {};
  throw new Unreadable(
    `an instance of ${type?.name || "a class"}, which has no public fields. Return plain data, or give its class a toJSON method`,
  );
}

function itemsOf(iterable: Iterable<unknown>): unknown[] {
  const items: unknown[] = [];
  for (const item of iterable) {
    if (items.push(item) > MOST_ITEMS) throw new Unreadable("an iterator of over a million items. Return fewer");
  }
  return items;
}

/** `undefined` for a response that has none. It throws for a status that is a failure. */
export async function bodyIn(
  { secrets }: Extension,
  holder: Response | Blob,
  tool: string,
  signal: AbortSignal,
): Promise<Attachment | undefined> {
  if (!("status" in holder))
    return { ...(await readBody(holder.stream(), holder.type, signal)), name: (holder as Partial<File>).name };
  const { ok, status, statusText, headers, body, bodyUsed } = holder;
  const read = async (): Promise<Attachment | undefined> => {
    if (bodyUsed) throw new Unreadable("a Response whose body has been read already. Return what was read");
    return body ? readBody(body, headers.get("content-type") ?? "", signal) : undefined;
  };
  if (ok) return read();
  const failure = await read().catch(() => undefined);
  // A failure's reason is worth having even with a character that is wrong.
  const said = failure && (failure.text ?? (TEXT_TYPE.test(failure.type) ? failure.bytes.toString() : ""));
  const note = noteOn(holder);
  const detail =
    (note ? ` ${secrets.redact(note)}` : "") + (said ? `: ${shorten(secrets.redact(said), FAILURE_SHOWN)}` : "");
  throw new ToolError(`${tool} got a response with status ${`${status} ${statusText}`.trim()}${detail}`, {
    payload: { status },
  });
}

async function readBody(body: object, type: string, signal: AbortSignal): Promise<Attachment> {
  const stream = addAbortSignal(signal, body instanceof Readable ? body : Readable.fromWeb(body as ReadableStream));
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > CALLBACK_BODY_BYTES) throw new Unreadable("larger than 64 MiB. Return a part of it, or use `streams`");
    chunks.push(chunk);
  }
  const bytes = Buffer.concat(chunks);
  const text = size === 0 || TEXT_TYPE.test(type) ? decoded(bytes, type) : undefined;
  const [essence = ""] = type.split(";");
  return { bytes, text, type: essence.trim() || (text === undefined ? UNKNOWN_TYPE : "text/plain") };
}

/** `undefined` for an unknown charset, and for bytes that are not in the charset, which is UTF-8 by default. */
function decoded(bytes: Buffer, type: string): string | undefined {
  try {
    const decoder = new TextDecoder(/charset="?([\w-]+)/i.exec(type)?.[1], { fatal: true });
    // Unless it streams, Node 20 reads windows-1252 as Latin-1, which has no euro sign.
    return decoder.decode(bytes, { stream: true }) + decoder.decode();
  } catch {
    return undefined;
  }
}

/** What code gets for a body: its JSON, its text, or its bytes. */
export function plainContent({ type, text, bytes }: Attachment): unknown {
  const parsed = text !== undefined && /json/i.test(type) ? parseJson(quoteLongNumbers(text)) : undefined;
  return parsed === undefined ? (text ?? bytes) : parsed;
}
