import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { inspect, types } from "node:util";
import { SDK_ROOT } from "../environment/own-package.js";
import { isPlainObject } from "../protocol/json.js";

/** One level more than `inspect` shows. */
const DEPTH = 3;

const FRAME = /^\s+at /;
/** Node's and V8's own frames, such as `at Array.map (<anonymous>)`, and those of the packages that call ours. */
const PLUMBING =
  /[( ]node:|\((<anonymous>|native|index \d+)\)$|at <anonymous>$|node_modules.(commander|@modelcontextprotocol.(server|node))[\\/]/;
/** Another copy of this package, and the files that it puts beside an extension's code. */
const COPY = /node_modules[\\/]golem-agent-sdk[\\/]dist[\\/]|[\\/]golem-(loader\.cjs|wrapper\.mjs|import-hooks\.mjs):/;

interface Stack {
  stack?: unknown;
  message?: unknown;
}

/** A copy of what was thrown, to show, in which no error's stack has this package's frames. */
export function withoutOwnFrames(thrown: unknown, depth = 0, copies = new Map<unknown, object>()): unknown {
  const isError = thrown instanceof Error || types.isNativeError(thrown);
  if (depth > DEPTH || !(isError || Array.isArray(thrown) || isPlainObject(thrown))) return thrown;
  // A custom `inspect` method may read private fields, which a copy lacks.
  if (inspect.custom in thrown) return thrown;
  if (copies.has(thrown)) return copies.get(thrown);
  const copy = isError ? new Error() : Array.isArray(thrown) ? [] : {};
  // Otherwise V8 would write the copy's stack, with the original's getters, before it is replaced.
  Reflect.deleteProperty(copy, "stack");
  Object.setPrototypeOf(copy, Object.getPrototypeOf(thrown));
  copies.set(thrown, copy);
  const members: PropertyDescriptorMap = Object.getOwnPropertyDescriptors(thrown as object);
  for (const member of Object.values(members))
    if ("value" in member) member.value = withoutOwnFrames(member.value, depth + 1, copies);
  if (isError) {
    // A getter of the original's, as a `DOMException` has, would refuse the copy.
    for (const key of ["name", "message"] as const) members[key] ??= { value: thrown[key] };
    members.stack = { value: typeof thrown.stack === "string" ? shortStack(thrown) : thrown.stack };
    if (!Object.hasOwn(members, "cause") && "cause" in thrown)
      members.cause = { value: withoutOwnFrames(thrown.cause, depth + 1, copies) };
  }
  return Object.defineProperties(copy, members);
}

/** `file:line` of the first frame of a stack that is neither Node's nor a package's. */
export function placeInAuthorsCode(error: Stack): string | undefined {
  const frame = split(error).lines.find((line) => isOthers(line) && !line.includes("node_modules")) ?? "";
  return (/\((.+:\d+):\d+\)$/.exec(frame) ?? /at (?:async )?(.+:\d+):\d+$/.exec(frame))?.[1];
}

function shortStack(error: Stack): string {
  const { head, lines } = split(error);
  const ours = lines.filter(isOurs);
  if (ours.length === 0) return head + lines.join("\n");
  if (!lines.some(isOthers)) {
    // A tool may return a promise of Node's, which we only awaited. Otherwise the fault is ours, and needs its frames.
    const above = lines.slice(0, lines.findIndex(isOurs));
    const wasAwaited = above.length > 0 && ours.every((line) => /^\s+at async /.test(line));
    return head + (wasAwaited ? above : lines).join("\n");
  }
  // Plumbing goes or stays with the code that called it, which is further down.
  let isKept = false;
  const kept = lines.reverse().filter((line) => {
    if (!FRAME.test(line)) return true;
    if (!PLUMBING.test(line)) isKept = !isOurs(line);
    return isKept;
  });
  return head + kept.reverse().join("\n");
}

/** A message may quote a stack, so frames are looked for only after it. */
function split({ stack, message }: Stack): { head: string; lines: string[] } {
  const text = typeof stack === "string" ? stack : "";
  const start = typeof message === "string" ? text.indexOf(message) : -1;
  const end = text.indexOf("\n", start === -1 ? 0 : start + (message as string).length);
  return end === -1
    ? { head: text, lines: [] }
    : { head: text.slice(0, end + 1), lines: text.slice(end + 1).split("\n") };
}

function isOurs(line: string): boolean {
  const folder = join(SDK_ROOT, "dist", "/");
  return FRAME.test(line) && (line.includes(folder) || line.includes(pathToFileURL(folder).href) || COPY.test(line));
}

function isOthers(line: string): boolean {
  return FRAME.test(line) && !PLUMBING.test(line) && !isOurs(line);
}
