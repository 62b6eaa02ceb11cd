import type { Extension } from "../../extension/extension.js";
import { RESULT_BYTES } from "../../protocol/limits.js";
import type { Call, Result, Step } from "../call.js";
import { asToolError, withMessage } from "../failures.js";
import { isBinary, textOfParts } from "../results/parts.js";

/** Keeps what a model reads within the tool's `maxResult`. A failure's message can flood a model too. */
export const limitResult: Step = (call, attempt, next) => {
  const limit = resultLimitOf(call);
  if (!call.wantsText || limit === undefined) return next(attempt);
  const onFailure = (thrown: unknown): Promise<never> => shortenFailure(call, thrown, limit);
  try {
    // Nearly every call comes this way, so a result that fits costs no more than this one promise.
    return next(attempt).then(
      (result) => (result.parts || isOver(result.text ?? "", limit) ? shortenResult(call, result, limit) : result),
      onFailure,
    );
  } catch (thrown) {
    return onFailure(thrown);
  }
};

export function resultLimitOf({ tool, caller }: Call): number | undefined {
  return tool.maxResult ?? (caller.origin === "host" ? RESULT_BYTES : undefined);
}

async function shortenResult({ extension }: Call, result: Result, limit: number): Promise<Result> {
  const { value, parts, text: whole = "" } = result;
  const texts = parts?.filter((part) => !isBinary(part));
  const text = await shortened(extension, texts ? await textOfParts(extension, texts) : whole, limit);
  if (text === undefined) return result;
  return { value, text, parts: parts && [text, ...parts.filter(isBinary)], isShortened: true };
}

async function shortenFailure(call: Call, thrown: unknown, limit: number): Promise<never> {
  const { extension } = call;
  const error = asToolError(call, thrown);
  // A secret would be kept in the file, and one that was cut in half would go unrecognised.
  const message = await shortened(extension, extension.secrets.redact(error.message), limit).catch(() => undefined);
  throw message === undefined ? error : withMessage(error, message);
}

function isOver(text: string, limit: number): boolean {
  return Buffer.byteLength(text) > limit;
}

/** `undefined` for a text that fits. */
export async function shortened(extension: Extension, text: string, limit: number): Promise<string | undefined> {
  if (!isOver(text, limit)) return undefined;
  return (await import("../results/shorten.js")).saveAndShorten(extension, text, limit);
}
