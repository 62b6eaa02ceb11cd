import type { Carrier } from "../../core/extension/events.js";
import type { Extension } from "../../core/extension/extension.js";
import type { JsonObject } from "../../core/protocol/json.js";
import { shownText } from "./content.js";
import { inputMessages, outputMessages, toolDefinitions } from "./messages.js";
import { continuing } from "./propagation.js";
import { KIND, OpenSpan } from "./span.js";

const MODEL_LENGTH = 128;

const OPERATIONS = {
  chat: { "gen_ai.operation.name": "chat", "gen_ai.output.type": "text" },
  chatStructured: { "gen_ai.operation.name": "chat", "gen_ai.output.type": "json" },
  embed: { "gen_ai.operation.name": "embeddings" },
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
  if (method !== "embed") {
    span.recordContent((open) =>
      open.setAttributes({
        "gen_ai.input.messages": inputMessages(extension, body.messages),
        "gen_ai.tool.definitions": toolDefinitions(extension, body.tools),
      }),
    );
  }
  try {
    const reply = await span.around(ask);
    if (method === "embed") {
      const [first] = (reply as { vectors: number[][] }).vectors;
      span.record((open) => open.setAttributes({ "gen_ai.embeddings.dimension.count": first?.length }));
    } else {
      span.recordContent((open) =>
        open.setAttributes({ "gen_ai.output.messages": outputMessages(extension, reply as JsonObject) }),
      );
    }
    return reply;
  } catch (error) {
    span.fail(error);
    throw error;
  } finally {
    span.end();
  }
}
