import { redactWrites } from "../../extension/secrets/streams.js";
import { encodeWithin, tooLarge, type Unread } from "../../protocol/encode.js";
import { jsonBytes } from "../../protocol/json.js";
import { CALLBACK_BODY_BYTES, HOST_BODY_BYTES, KIB } from "../../protocol/limits.js";
import { Capture } from "../../streams/capture.js";
import type { Awaitable } from "../../util/waiting.js";
import { settlesWithin } from "../../util/waiting.js";
import type { Call, Result, Step } from "../call.js";
import { asToolError, timedOut, withMessage } from "../failures.js";
import { plainContent, unreadable, withContents } from "../results/contents.js";
import { isMcpResult, partsOfMcpResult } from "../results/mcp-result.js";
import { redactPart } from "../results/parts.js";
import type { Shown } from "../results/show.js";
import { readForModel, showParts } from "../results/show.js";
import { cutToFit, NOTHING, resultText } from "../results/text.js";
import { resultLimitOf, shortened } from "./limit-result.js";

/** Room for labels and for the JSON around the text. */
const TEXT_BYTES = HOST_BODY_BYTES - KIB;

/** Makes the text that a model reads, for a caller that wants it. Only code in this process gets secrets too. */
export const format: Step = (call, attempt, next) => {
  if (!call.wantsText && !call.isRemote) return next(attempt);
  if (call.tool.options.streams) {
    if (!call.stdout) return formatWithOutputs(call, () => next(attempt));
    for (const stream of [call.stdout, call.stderr]) if (stream) redactWrites(stream, call.extension.secrets);
  }
  return next(attempt).then((result) => (call.wantsText ? withText(call, result) : readForSending(call, result)));
};

async function readForSending(call: Call, { value }: Result): Promise<Result> {
  refuseCode(call, value);
  const { unread } = encodeWithin(value, CALLBACK_BODY_BYTES);
  return { value: unread.length > 0 ? await withContents(call, value, unread, plainContent) : value };
}

/** Passes the value on, with its contents read unless the tool's own `format` has had it. */
function withText(call: Call, { value, shown }: Result): Awaitable<Shown> {
  if (shown) return showParts(call, value, shown);
  return call.tool.options.format ? showFormatted(call, value) : show(call, value);
}

async function showFormatted(call: Call, value: unknown): Promise<Shown> {
  const { name, tool } = call;
  const formatted = Promise.resolve(tool.options.format?.(value));
  if (!(await settlesWithin(formatted, tool.timeout))) throw timedOut(name, tool.timeout);
  return { ...(await show(call, await formatted)), value };
}

/** The result's value is the data that its text stands for. */
function show(call: Call, value: unknown): Awaitable<Shown> {
  refuseCode(call, value);
  if (isMcpResult(value)) return showParts(call, value.structuredContent, partsOfMcpResult(value));
  const { text, isCut, unread } = resultText(value, CALLBACK_BODY_BYTES);
  if (unread.length > 0) return showContents(call, value, unread);
  if (isCut) throw tooLarge(`${call.name} ran, but its result`);
  return { value, text: call.extension.secrets.redactData(text) };
}

async function showContents(call: Call, value: unknown, unread: Unread[]): Promise<Shown> {
  const { data, parts, attachments } = await readForModel(call, value, unread);
  if (parts) return showParts(call, data, parts);
  const shown = await show(call, data);
  if (attachments.length === 0) return shown;
  return { ...shown, parts: [shown.text, ...attachments.map((part) => redactPart(call.extension, part))] };
}

/** JSON leaves out a function or a symbol, and an empty result would read as a success. */
function refuseCode({ name }: Call, result: unknown): void {
  const first = Array.isArray(result) ? result[0] : result;
  if (typeof first === "function") throw unreadable(name, "a function. Call it, and return what it gives");
  if (typeof first === "symbol") throw unreadable(name, "a symbol. Return a string");
}

/** A model has no streams, so the outputs become labelled parts of the text, or of the error's message. */
async function formatWithOutputs(call: Call, runTool: () => Promise<Result>): Promise<Result> {
  const outputs = { stdout: new Capture(TEXT_BYTES), stderr: new Capture(TEXT_BYTES) };
  const labelled = (lead: string): Promise<string> => withOutputs(call, lead, outputs);
  Object.assign(call, outputs);
  try {
    const { value, text, parts } = await withText(call, await runTool());
    const isSilent = value === undefined && !call.tool.options.format;
    return {
      value,
      text: (await labelled(isSilent ? "" : text)) || NOTHING,
      parts: parts && [...parts, await labelled("")].filter(Boolean),
    };
  } catch (thrown) {
    const error = asToolError(call, thrown);
    throw withMessage(error, await labelled(call.extension.secrets.redact(error.message)));
  }
}

/** Shares the room out, smallest part first, so that a flood on one output does not push out the rest. */
async function withOutputs(call: Call, lead: string, outputs: Record<string, Capture>): Promise<string> {
  const { extension } = call;
  const { secrets } = extension;
  const parts: { label: string; text: string; fullBytes?: number }[] = lead ? [{ label: "", text: lead }] : [];
  for (const [name, output] of Object.entries(outputs)) {
    // The mark lets a secret be recognised that the limit has cut in two.
    const text = secrets.redactData(output.keptText() + (output.fullBytesIfCut ? "…" : ""));
    const failure = output.errored ? `, which failed: ${secrets.redact(output.errored.message).slice(0, 100)}` : "";
    if (text || failure) parts.push({ label: `[${name}${failure}]\n`, text, fullBytes: output.fullBytesIfCut });
  }
  let room = TEXT_BYTES;
  let limit = (resultLimitOf(call) ?? Infinity) - parts.reduce((sum, { label }) => sum + label.length + 1, 0);
  for (const [index, part] of parts.toSorted((a, b) => a.text.length - b.text.length).entries()) {
    const shareOf = (bytes: number): number => Math.floor(bytes / (parts.length - index));
    const kept = cutToFit(part.text, shareOf(room), part.fullBytes);
    const loss =
      kept === part.text
        ? ""
        : `\n[that file has only the start of ${part.fullBytes ?? Buffer.byteLength(part.text)} bytes]`;
    part.text = (await shortened(extension, kept, shareOf(limit) - loss.length))?.concat(loss) ?? kept;
    room -= jsonBytes(kept);
    limit -= Buffer.byteLength(part.text);
  }
  return parts.map(({ label, text }) => label + text).join("\n");
}
