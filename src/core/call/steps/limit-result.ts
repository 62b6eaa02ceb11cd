import type { Call, Result, Step } from "../call.js";
import { asToolError, withMessage } from "../failures.js";
import { isBinary, textOfParts } from "../results/parts.js";

/** Keeps what a model reads within the tool's `maxResult`. A failure's message can flood a model too. */
export const limitResult: Step = (call, attempt, next) =>
  call.wantsText && call.tool.maxResult !== undefined ? withinLimit(call, async () => next(attempt)) : next(attempt);

async function withinLimit(call: Call, runTool: () => Promise<Result>): Promise<Result> {
  const { extension } = call;
  const result = await runTool().catch(async (thrown) => {
    const error = asToolError(call, thrown);
    // A secret would be kept in the file, and one that was cut in half would go unrecognised.
    const message = await shortened(call, extension.secrets.redact(error.message)).catch(() => undefined);
    throw message === undefined ? error : withMessage(error, message);
  });
  const { value, parts, text: whole = "" } = result;
  const texts = parts?.filter((part) => !isBinary(part));
  const text = await shortened(call, texts ? await textOfParts(extension, texts) : whole);
  if (text === undefined) return result;
  return { value, text, parts: parts && [text, ...parts.filter(isBinary)], isShortened: true };
}

/** `undefined` for a text that fits. */
async function shortened({ extension, tool }: Call, text: string): Promise<string | undefined> {
  const limit = tool.maxResult as number;
  return Buffer.byteLength(text) > limit
    ? (await import("../results/shorten.js")).saveAndShorten(extension, text, limit)
    : undefined;
}
