import type { ResolvedTool } from "../../catalog/resolve.js";
import { redact } from "../../extension/secrets.js";
import { HOST_BODY_BYTES, KIB } from "../../protocol/limits.js";
import { Capture } from "../../streams/capture.js";
import { settlesWithin } from "../../util/waiting.js";
import type { Invocation } from "../call.js";
import { type Policy, runPipeline } from "../dispatch.js";
import { asToolError, timedOut, withMessage } from "../failures.js";
import { cutToFit, jsonBytes, NOTHING, resultText } from "../results.js";

/** A result, and the text of it that a model reads. */
export interface Answer {
  value: unknown;
  text: string;
}

/** Room for labels and for the JSON around the text. */
const TEXT_BYTES = HOST_BODY_BYTES - KIB;

/** Runs a call for a model, which has no streams: the outputs become labelled parts of the text. */
export function answerForModel(
  tool: ResolvedTool,
  args: unknown,
  invocation: Invocation,
  policy: Policy,
): Answer | Promise<Answer> {
  if (tool.options.streams) return answerWithOutputs(tool, args, invocation, policy);
  const value = runPipeline(tool, args, invocation, policy);
  return value instanceof Promise ? value.then((result) => formatResult(tool, result)) : formatResult(tool, value);
}

export function formatResult(tool: ResolvedTool, value: unknown): Answer | Promise<Answer> {
  const fail = (error: unknown): never => {
    throw asToolError(tool.name, error);
  };
  try {
    const shown = tool.options.format ? tool.options.format(value) : value;
    if (!(shown instanceof Promise)) return { value, text: resultText(shown) };
    return settlesWithin(shown, tool.timeout)
      .then(async (inTime) =>
        inTime ? { value, text: resultText(await shown) } : fail(timedOut(tool.name, tool.timeout)),
      )
      .catch(fail);
  } catch (error) {
    return fail(error);
  }
}

async function answerWithOutputs(
  tool: ResolvedTool,
  args: unknown,
  invocation: Invocation,
  policy: Policy,
): Promise<Answer> {
  const outputs = { stdout: new Capture(TEXT_BYTES), stderr: new Capture(TEXT_BYTES) };
  try {
    const { value, text } = await formatResult(
      tool,
      await runPipeline(tool, args, { ...invocation, ...outputs }, policy),
    );
    const isSilent = value === undefined && !tool.options.format;
    return { value, text: withOutputs(isSilent ? "" : text, outputs) || NOTHING };
  } catch (thrown) {
    const error = asToolError(tool.name, thrown);
    throw withMessage(error, withOutputs(error.message, outputs));
  }
}

/** Shares the room out, smallest part first, so that a flood on one output does not push out the rest. */
function withOutputs(lead: string, outputs: Record<string, Capture>): string {
  const parts: { label: string; text: string; fullBytes?: number }[] = lead ? [{ label: "", text: lead }] : [];
  for (const [name, output] of Object.entries(outputs)) {
    const text = output.keptText();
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
