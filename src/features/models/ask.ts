import type { CallScope } from "../../core/call/call.js";
import { Cancellation } from "../../core/call/cancellation.js";
import { pathOf } from "../../core/extension/call-path.js";
import type { Extension } from "../../core/extension/extension.js";
import { SetupError, ToolError } from "../../core/protocol/errors.js";
import { isObject, parseJson } from "../../core/protocol/json.js";
import { MODEL_REQUEST_MS } from "../../core/protocol/limits.js";
import type { ModelAnswer, ModelQuestion } from "../../core/protocol/model.js";
import { listOf, oneOf, option, optional, optionsOf, string, word } from "../../core/protocol/shape.js";
import { withoutThinking } from "../../core/protocol/thinking.js";
import type { Message } from "../../core/protocol/wire.js";
import { explainMismatch, preview } from "../../core/schema/explain.js";
import { fitValue } from "../../core/schema/fit.js";
import { readSchema } from "../../core/schema/input.js";
import { parseWith } from "../../core/schema/standard.js";
import { schemaForModels } from "../../core/schema/walk.js";
import { setTimeLimit } from "../../core/util/time-limit.js";
import { seconds } from "../../core/util/waiting.js";
import { askGolemsModel, failureOf } from "../../host/providers/answer.js";
import { outgoingFields, withTracing } from "../tracing/load.js";
import { withAttachments } from "./attachments.js";

interface Options {
  system?: string;
  files?: (Blob | string)[];
  schema?: unknown;
  tier?: ModelQuestion["tier"];
  signal?: AbortSignal;
}

const NAME = "model.ask()";

const readOptions = optionsOf({
  system: optional(string),
  files: optional(
    listOf(option("a File, a Blob or a path", (file) => typeof file === "string" || file instanceof Blob)),
  ),
  schema: (schema) => schema,
  tier: optional(oneOf("fast", "default")),
  signal: option("an AbortSignal", (signal) => signal instanceof AbortSignal),
});

export async function ask(
  extension: Extension,
  scope: CallScope | undefined,
  prompt: string,
  options: Options = {},
): Promise<unknown> {
  word(prompt, `${NAME}: the prompt`);
  const { system, files = [], schema: given, tier = "fast", signal } = readOptions(options, NAME) as Options;
  const refuse = (problem: string): never => {
    throw new SetupError(`${NAME}: ${problem}`);
  };
  const warn = (problem: string): void => extension.log.warn(`${NAME}: ${problem}`);
  const shape = given === undefined ? undefined : readSchema(given, "schema", refuse, warn);
  const schema = shape && schemaForModels(shape.input);
  const { content, count } = await withAttachments(extension, prompt, files);
  // Some servers keep a model to a schema without showing it, and plain chat has no other way.
  const format = schema && `Answer with only a JSON object that fits this JSON Schema:\n${JSON.stringify(schema)}`;
  const instructions = [system, format].filter(Boolean).join("\n\n");
  const messages = [
    ...(instructions ? [{ role: "system", content: instructions } as const] : []),
    { role: "user", content } as const,
  ].map((message): Message => ({ ...message, content: extension.secrets.redactData(message.content) }));
  const answer = await send(extension, scope, { tier, messages, schema, files: count }, signal);
  const text = withoutThinking(answer.text).trim();
  if (!text) throw new ToolError("the model gave an empty answer.");
  return shape ? readAnswer(text, shape) : text;
}

async function send(
  extension: Extension,
  scope: CallScope | undefined,
  question: Omit<ModelQuestion, "headers">,
  signal: AbortSignal | undefined,
): Promise<ModelAnswer> {
  const cancellation = new Cancellation();
  const stops = [cancellation.follow(signal), scope?.cancellation.onCancel((reason) => cancellation.cancel(reason))];
  const late = new ToolError(`the model did not answer within ${seconds(MODEL_REQUEST_MS)}.`, { kind: "timeout" });
  const timer = setTimeLimit(() => cancellation.cancel(late), MODEL_REQUEST_MS);
  async function run(): Promise<ModelAnswer> {
    const whole = { ...question, headers: await outgoingFields(extension, scope?.call) };
    cancellation.signal.throwIfAborted();
    return cancellation.race(
      extension.localModel?.(whole, cancellation.signal, scope && pathOf(scope.call)) ??
        askGolemsModel(extension, whole, cancellation.signal),
    );
  }
  try {
    return await withTracing(extension, ({ traceAsk }) => traceAsk(extension, question, run), run);
  } catch (error) {
    signal?.throwIfAborted();
    throw failureOf(error);
  } finally {
    clearTimeout(timer);
    for (const stop of stops) stop?.();
  }
}

/** The answer gets the repairs that a tool's arguments get. In plain chat a model often puts a fence or words around it. */
async function readAnswer(text: string, { input, library }: ReturnType<typeof readSchema>): Promise<unknown> {
  const misfit = (problems: string[]): ToolError =>
    new ToolError(`the model's answer does not fit the schema: ${problems.join("; ")}`);
  const value = parseJson(text) ?? parseJson(text.slice(text.indexOf("{"), text.lastIndexOf("}") + 1));
  if (!isObject(value)) throw misfit([`it must be a JSON object, got ${preview(text)}`]);
  const fitted = fitValue(input, value, { shapeOnly: library !== undefined });
  if (library) return parseWith(library, input, fitted, misfit);
  if (fitted.mismatches.length > 0) throw misfit(fitted.mismatches.map((one) => explainMismatch(input, one)));
  return fitted.value;
}
