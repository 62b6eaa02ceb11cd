import { hostConfFile, modelIn, readHostConf } from "../../core/environment/host-conf.js";
import type { Extension } from "../../core/extension/extension.js";
import { ToolError, UnsupportedFormat } from "../../core/protocol/errors.js";
import type { JsonObject } from "../../core/protocol/json.js";
import type { ModelAnswer, ModelQuestion } from "../../core/protocol/model.js";
import { listed } from "../../core/util/text.js";
import { describeThrown } from "../../core/util/thrown.js";
import { namesHost } from "../client/address.js";
import { type LiveProvider, withProviders } from "./directory.js";

export function noModel(reason: string): ToolError {
  return new ToolError(`there is no model to ask: ${reason}`, { kind: "unavailable" });
}

export function failureOf(error: unknown): ToolError {
  if (error instanceof ToolError) return error;
  return new ToolError(`the model did not answer: ${describeThrown(error)}`, { kind: "unavailable" });
}

/** Asks the model that Golem is set up with. conf.json is read each time, as the host reads it. */
export async function askGolemsModel(
  extension: Extension,
  question: ModelQuestion,
  signal: AbortSignal,
): Promise<ModelAnswer> {
  if (!namesHost(extension.env))
    throw noModel(
      "this runs without Golem. Use `golem dev --model <provider>:<model>`, or set GOLEM_TOKEN to that of a running Golem. In a test, use scriptModel().",
    );
  const conf = readHostConf();
  const setting = question.tier === "fast" && modelIn(conf, "fast_model").model ? "fast_model" : "default_model";
  const { provider: id, model } = modelIn(conf, setting);
  const place = `in Golem's settings page or ${hostConfFile()}`;
  if (!model)
    throw noModel(
      `${setting} names none. Choose one ${place}. If you have no provider yet, run \`golem install --template openai\`.`,
    );
  let running: string[] = [];
  const answer = await withProviders(extension, signal, async (providers) => {
    running = providers.filter(({ chat }) => chat).map((provider) => JSON.stringify(provider.id));
    const provider = providers.find((one) => one.id === id);
    return provider && askProvider(provider, model, question, signal);
  });
  if (answer) return answer;
  const fix =
    running.length > 0
      ? `Choose a running one ${place}: ${listed(running)}.`
      : `Install one, as with \`golem install --template openai\`, and choose it ${place}.`;
  throw noModel(`${setting} names the provider ${JSON.stringify(id)}, which is not running. ${fix}`);
}

/** Where the provider cannot keep to a schema, it is asked in plain chat, as the host would. */
export async function askProvider(
  provider: LiveProvider,
  model: string,
  { messages, schema, files, headers }: ModelQuestion,
  signal: AbortSignal,
): Promise<ModelAnswer> {
  const { id, chat, structured } = provider;
  async function ask(): Promise<JsonObject & { content?: unknown }> {
    if (schema && structured) {
      // A strict schema must list every key as required, and a provider in Python would send ours on as it is.
      const body = { model, messages, schema: { name: "answer", strict: false, schema } };
      try {
        const answer = await provider.post("chat/structured", body, signal, headers);
        return { ...answer, content: JSON.stringify(answer.data) };
      } catch (error) {
        if (!(error instanceof UnsupportedFormat)) throw error;
      }
    }
    if (!chat) throw noModel(`the provider ${JSON.stringify(id)} cannot chat. Choose another.`);
    return provider.post("chat", { model, messages }, signal, headers);
  }
  const { content, files: seen = 0 } = await ask();
  // Code cannot tell an answer that was made up from one that was read.
  if (Number(seen) < files)
    throw new ToolError(
      `${id}:${model} cannot see the ${files > 1 ? "files" : "file"}. That needs a model that takes pictures and PDFs, and a provider that passes them on, such as the templates openai and models.`,
      { kind: "unavailable" },
    );
  return { text: typeof content === "string" ? content : "", from: { provider: id, model } };
}
