import type { Extension } from "../../extension/extension.js";
import { RESULT_BYTES } from "../../protocol/limits.js";
import { describeThrown } from "../../util/thrown.js";
import type { Call, Result, Step } from "../call.js";
import { asToolError, withMessage } from "../failures.js";
import { isBinary, textOfParts, withoutFileLines } from "../results/parts.js";
import { cutToFit } from "../results/text.js";

/** Keeps what a model reads within the tool's `maxResult`. A failure's message can flood a model too. */
export const limitResult: Step = (call, attempt, next) => {
  if (!call.wantsText) return next(attempt);
  const limit = resultLimitOf(call);
  if (limit === undefined)
    return next(attempt).then((result) => (call.responseNote ? withNote(call, result, Infinity) : result));
  const onFailure = (thrown: unknown): Promise<never> => shortenFailure(call, thrown, limit);
  try {
    // Nearly every call comes this way, so a result that fits costs no more than this one promise.
    return next(attempt).then((given) => {
      const result = withOwnFiles(call, given);
      if (call.responseNote) return withNote(call, result, limit);
      return result.parts || isOver(result.text ?? "", limit) ? shortenResult(call, result, limit) : result;
    }, onFailure);
  } catch (thrown) {
    return onFailure(thrown);
  }
};

export function resultLimitOf({ tool, caller }: Call): number | undefined {
  return tool.maxResult ?? (caller.origin === "host" ? RESULT_BYTES : undefined);
}

/** A page that a tool has fetched must not get a saved file shown to the model by naming it. */
function withOwnFiles({ caller, savedFiles }: Call, result: Result): Result {
  const { text } = result;
  return caller.origin === "host" && text?.includes(", saved as ")
    ? { ...result, text: withoutFileLines(text, savedFiles) }
    : result;
}

/** The note comes last, and the body is shortened without it, so that JSON is still shortened and saved as JSON. */
async function withNote(call: Call, whole: Result, limit: number): Promise<Result> {
  const note = cutToFit(withoutFileLines(call.extension.secrets.redactData(call.responseNote ?? "")), limit / 2);
  const result = await shortenResult(call, whole, limit - Buffer.byteLength(note) - 1);
  return { ...result, note, text: `${result.text}\n${note}`, parts: result.parts && [...result.parts, note] };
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
  const whole = withoutFileLines(extension.secrets.redact(error.message), call.savedFiles);
  const message = (await shortened(extension, whole, limit)) ?? (whole.includes(", saved as ") ? whole : undefined);
  throw message === undefined ? error : withMessage(error, message);
}

function isOver(text: string, limit: number): boolean {
  return Buffer.byteLength(text) > limit;
}

/** `undefined` for a text that fits. */
export async function shortened(extension: Extension, text: string, limit: number): Promise<string | undefined> {
  if (!isOver(text, limit)) return undefined;
  const { saveAndShorten } = await import("../results/shorten.js");
  try {
    return saveAndShorten(extension, text, limit);
  } catch (error) {
    // The tool has run, so the start of its result is worth more than an error.
    extension.log.warn(describeThrown(error));
    return cutToFit(text, limit);
  }
}
