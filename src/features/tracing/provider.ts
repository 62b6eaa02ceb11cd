import type { Carrier } from "../../core/extension/events.js";
import type { Extension } from "../../core/extension/extension.js";
import type { JsonObject } from "../../core/protocol/json.js";
import type { ModelAnswer, ModelQuestion } from "../../core/protocol/model.js";
import { shownText } from "./content.js";
import { inputMessages, outputMessages, toolDefinitions } from "./messages.js";
import { continuing } from "./propagation.js";
import { KIND, OpenSpan } from "./span.js";

const MODEL_LENGTH = 128;

const OPERATIONS = {
  chat: { "gen_ai.operation.name": "chat", "gen_ai.output.type": "text" },
  chatStructured: { "gen_ai.operation.name": "chat", "gen_ai.output.type": "json" },
  embed: { "gen_ai.operation.name": "embeddings" },
  transcribe: { "gen_ai.operation.name": "transcribe" },
};

interface ProviderRequest {
  method: keyof typeof OPERATIONS;
  body: JsonObject;
  carrier: Carrier;
}

/** Runs a provider's method within a span. `ask` gives the answer as the host will get it. */
export async function traceProvider(
  extension: Extension,
  request: ProviderRequest,
  ask: () => Promise<object>,
): Promise<object> {
  const { method, body, carrier } = request;
  const span = OpenSpan.start(extension, () => {
    const model = typeof body.model === "string" ? shownText(extension, body.model, MODEL_LENGTH) : "";
    const { name, provider } = extension.manifest;
    return {
      name: `${OPERATIONS[method]["gen_ai.operation.name"]} ${model}`.trim(),
      kind: KIND.client,
      parent: continuing(extension, carrier),
      attributes: {
        ...OPERATIONS[method],
        "gen_ai.provider.name": provider?.id,
        "golem.extension": name,
        ...(model && { "gen_ai.request.model": model }),
      },
    };
  });
  if (!span) return ask();
  if (method === "chat" || method === "chatStructured") {
    span.recordContent((open) =>
      open.setAttributes({
        "gen_ai.input.messages": inputMessages(extension, body.messages),
        "gen_ai.tool.definitions": toolDefinitions(extension, body.tools),
      }),
    );
  }
  return ending(span, async () => {
    const reply = await span.around(ask);
    if (method === "embed") {
      const [first] = (reply as { vectors: number[][] }).vectors;
      span.record((open) => open.setAttributes({ "gen_ai.embeddings.dimension.count": first?.length }));
    } else if (method !== "transcribe") {
      span.recordContent((open) =>
        open.setAttributes({ "gen_ai.output.messages": outputMessages(extension, reply as JsonObject) }),
      );
    }
    return reply;
  });
}

/** Runs `model.ask` within a span. Which model answers is known only afterwards. */
export function traceAsk(
  extension: Extension,
  { messages, schema }: Pick<ModelQuestion, "messages" | "schema">,
  ask: () => Promise<ModelAnswer>,
): Promise<ModelAnswer> {
  const span = OpenSpan.start(extension, () => ({
    ...{ name: "chat", kind: KIND.client, parent: continuing(extension, undefined) },
    attributes: { ...OPERATIONS[schema ? "chatStructured" : "chat"], "golem.extension": extension.manifest.name },
  }));
  if (!span) return ask();
  span.recordContent((open) => open.setAttributes({ "gen_ai.input.messages": inputMessages(extension, messages) }));
  return ending(span, async () => {
    const answer = await span.around(ask);
    const { text: content, from } = answer;
    const model = from && shownText(extension, from.model, MODEL_LENGTH);
    if (from)
      span.record((open) =>
        open
          .updateName(`chat ${model}`)
          .setAttributes({ "gen_ai.provider.name": from.provider, "gen_ai.request.model": model }),
      );
    span.recordContent((open) =>
      open.setAttributes({ "gen_ai.output.messages": outputMessages(extension, { content }) }),
    );
    return answer;
  });
}

async function ending<Value>(span: OpenSpan, work: () => Promise<Value>): Promise<Value> {
  try {
    return await work();
  } catch (error) {
    span.fail(error);
    throw error;
  } finally {
    span.end();
  }
}
