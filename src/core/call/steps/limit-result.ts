import { redact } from "../../extension/extension.js";
import type { Call, Step } from "../call.js";
import { asToolError, withMessage } from "../failures.js";
import { isBinary, textOfParts } from "../results/parts.js";

/** Keeps what a model reads within the tool's `maxResult`. A failure's message can flood a model too. */
export const limitResult: Step = (call, attempt, next) =>
  call.wantsText && call.tool.maxResult !== undefined ? withinLimit(call, async () => next(attempt)) : next(attempt);

async function withinLimit(call: Call, runTool: () => Promise<unknown>): Promise<unknown> {
  const value = await runTool().catch(async (thrown) => {
    const error = asToolError(call.name, thrown, call);
    // A secret would be kept in the file, and one that was cut in half would go unrecognised.
    const message = await shortened(call, redact(error.message)).catch(() => undefined);
    throw message === undefined ? error : withMessage(error, message);
  });
  const { parts } = call;
  const text = await shortened(
    call,
    parts ? await textOfParts(parts.filter((part) => !isBinary(part))) : (call.text ?? ""),
  );
  if (text === undefined) return value;
  call.text = text;
  call.parts = parts && [text, ...parts.filter(isBinary)];
  call.isShortened = true;
  return value;
}

/** `undefined` for a text that fits. */
async function shortened({ tool }: Call, text: string): Promise<string | undefined> {
  const limit = tool.maxResult as number;
  return Buffer.byteLength(text) > limit
    ? (await import("../results/shorten.js")).saveAndShorten(text, limit)
    : undefined;
}
