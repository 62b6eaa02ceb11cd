import { redact, redactData, runningExtension } from "../../extension/extension.js";
import { redactWrites } from "../../extension/secrets/streams.js";
import { encodeWithin, tooLarge, type Unread } from "../../protocol/encode.js";
import { CALLBACK_BODY_BYTES, HOST_BODY_BYTES, KIB, MEASURED_RESULT_BYTES } from "../../protocol/limits.js";
import { Capture } from "../../streams/capture.js";
import { settlesWithin } from "../../util/waiting.js";
import type { Call, Step } from "../call.js";
import { asToolError, timedOut, withMessage } from "../failures.js";
import { plainContent, unreadable, withContents } from "../results/contents.js";
import { isMcpResult, partsOfMcpResult } from "../results/mcp-result.js";
import { redactPart } from "../results/parts.js";
import { readForModel, showParts } from "../results/show.js";
import { cutToFit, jsonBytes, NOTHING, resultText } from "../results/text.js";

/** Room for labels and for the JSON around the text. */
const TEXT_BYTES = HOST_BODY_BYTES - KIB;

/** Makes the text that a model reads, for a caller that wants it. Only code in this process gets secrets too. */
export const format: Step = (call, attempt, next) => {
  if (!call.wantsText && !call.isRemote) return next(attempt);
  if (call.tool.options.streams) {
    if (!call.stdout) return formatWithOutputs(call, () => next(attempt));
    for (const stream of [call.stdout, call.stderr]) if (stream) redactWrites(stream, runningExtension.secrets);
  }
  return next(attempt).then((value) => (call.wantsText ? setText(call, value) : readForSending(call, value)));
};

function readForSending(call: Call, value: unknown): unknown {
  refuseCode(call, value);
  const { unread } = encodeWithin(value, CALLBACK_BODY_BYTES);
  return unread.length > 0 ? withContents(call, value, unread, plainContent) : value;
}

/** Passes the value on, with its contents read unless the tool's own `format` has had it. */
function setText(call: Call, value: unknown): unknown {
  const { name, tool, shownAs } = call;
  const parts = shownAs?.get(value);
  if (parts) return showParts(call, parts).then(() => value);
  if (!tool.options.format) return show(call, value);
  const shown = tool.options.format(value);
  const finish = (text: unknown): Promise<unknown> => Promise.resolve(show(call, text)).then(() => value);
  if (!(shown instanceof Promise)) return finish(shown);
  return settlesWithin(shown, tool.timeout).then((isInTime) =>
    isInTime ? shown.then(finish) : Promise.reject(timedOut(name, tool.timeout)),
  );
}

/** Gives the data that the text stands for. */
function show(call: Call, result: unknown): unknown {
  refuseCode(call, result);
  if (isMcpResult(result)) return showParts(call, partsOfMcpResult(result)).then(() => result.structuredContent);
  // The host reads only the start of a result. Other callers, and a file for `maxResult`, get all of it or an error.
  const needsAll = call.caller.origin !== "host" || call.tool.maxResult !== undefined;
  const { text, isCut, unread } = resultText(result, needsAll ? CALLBACK_BODY_BYTES : MEASURED_RESULT_BYTES);
  if (unread.length > 0) return showContents(call, result, unread);
  if (isCut && needsAll) throw tooLarge(`the result of ${call.name}`);
  call.text = isCut ? cutToFit(redactData(text), TEXT_BYTES, `over ${MEASURED_RESULT_BYTES}`) : redactData(text);
  return result;
}

async function showContents(call: Call, result: unknown, unread: Unread[]): Promise<unknown> {
  const { data, parts, attachments } = await readForModel(call, result, unread);
  if (parts) return showParts(call, parts).then(() => data);
  const shown = await show(call, data);
  if (attachments.length > 0) call.parts = [call.text as string, ...attachments.map(redactPart)];
  return shown;
}

/** JSON has nothing for it, and nothing would read as a success. */
function refuseCode({ name }: Call, result: unknown): void {
  const first = Array.isArray(result) ? result[0] : result;
  if (typeof first === "function") throw unreadable(name, "a function. Call it, and return what it gives");
  if (typeof first === "symbol") throw unreadable(name, "a symbol. Return a string");
}

/** A model has no streams, so the outputs become labelled parts of the text, or of the error's message. */
async function formatWithOutputs(call: Call, runTool: () => Promise<unknown>): Promise<unknown> {
  const outputs = { stdout: new Capture(TEXT_BYTES), stderr: new Capture(TEXT_BYTES) };
  Object.assign(call, outputs);
  try {
    const value = await setText(call, await runTool());
    const isSilent = value === undefined && !call.tool.options.format;
    call.text = withOutputs(isSilent ? "" : (call.text ?? ""), outputs) || NOTHING;
    call.parts &&= [...call.parts, withOutputs("", outputs)].filter(Boolean);
    return value;
  } catch (thrown) {
    const error = asToolError(call.name, thrown, call);
    throw withMessage(error, withOutputs(error.message, outputs));
  }
}

/** Shares the room out, smallest part first, so that a flood on one output does not push out the rest. */
function withOutputs(lead: string, outputs: Record<string, Capture>): string {
  const parts: { label: string; text: string; fullBytes?: number }[] = lead ? [{ label: "", text: lead }] : [];
  for (const [name, output] of Object.entries(outputs)) {
    // The mark lets a secret be recognised that the limit has cut in two.
    const text = redactData(output.keptText() + (output.fullBytesIfCut ? "…" : ""));
    const failure = output.errored ? `, which failed: ${redact(output.errored.message).slice(0, 100)}` : "";
    if (text || failure) parts.push({ label: `[${name}${failure}]\n`, text, fullBytes: output.fullBytesIfCut });
  }
  let room = TEXT_BYTES;
  for (const [index, part] of parts.toSorted((a, b) => a.text.length - b.text.length).entries()) {
    part.text = cutToFit(part.text, Math.floor(room / (parts.length - index)), part.fullBytes);
    room -= jsonBytes(part.text);
  }
  return parts.map(({ label, text }) => label + text).join("\n");
}
