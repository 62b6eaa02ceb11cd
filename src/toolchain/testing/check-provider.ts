import { GolemError, UnsupportedFormat } from "../../runtime/protocol/errors.js";
import { parseJson } from "../../runtime/protocol/json.js";
import type { Message, ToolDef } from "../../runtime/protocol/wire.js";
import { explainMismatch } from "../../runtime/schema/explain.js";
import { fitValue } from "../../runtime/schema/fit.js";
import { checkedReply, checkedVectors } from "../../runtime/transport/callbacks/replies.js";
import { describeThrown } from "../../runtime/util/thrown.js";
import { toolCall } from "../host/builtin-model.js";
import type { RemoteProvider } from "../host/extension-calls.js";
import type { TestHost } from "./test-host.js";

export interface ProviderCheck {
  /** Default: the only provider that is registered. */
  id?: string;
  model?: string;
  /** Default: `model`. */
  embeddingModel?: string;
  /** For each request, in milliseconds. Default: 60 s. */
  timeout?: number;
}

type Route = "chat" | "structured" | "embed";
type Probe = (provider: RemoteProvider, model: string, options: () => { signal: AbortSignal }) => Promise<void>;

const GREETING: Message[] = [
  { role: "system", content: "Answer briefly." },
  { role: "user", content: "Say hello." },
];
const CLOCK: ToolDef = {
  name: "clock",
  description: "The current time.",
  parameters: { type: "object", properties: {} },
};
const ANSWER = {
  type: "object",
  properties: { answer: { type: "string" } },
  required: ["answer"],
  additionalProperties: false,
};

const PROBES: Record<Route, Probe> = {
  async chat(provider, model, options) {
    const call = toolCall(CLOCK.name);
    const afterCall: Message[] = [
      { role: "user", content: "What time is it?" },
      { role: "assistant", content: "", tool_calls: [call] },
      { role: "tool", content: "09:00", tool_call_id: call.id },
    ];
    for (const [messages, tools] of [
      [GREETING, []],
      [afterCall, [CLOCK]],
    ] as [Message[], ToolDef[]][]) {
      const { content, tool_calls } = checkedReply(await provider.chat(model, messages, tools, options()));
      if (!content && !tool_calls) throw new Error("the reply has neither text nor tool calls");
      for (const { function: called } of tool_calls ?? []) {
        if (!tools.some(({ name }) => name === called.name))
          throw new Error(`it called ${called.name}, which was not offered`);
        if (parseJson(called.arguments || "{}") === undefined) throw new Error("a tool call's arguments are not JSON");
      }
    }
  },
  async structured(provider, model, options) {
    try {
      const data = await provider.chatStructured(
        model,
        GREETING,
        { name: "greeting", strict: true, schema: ANSWER },
        options(),
      );
      const { mismatches, repairCount } = fitValue(ANSWER, data);
      if (mismatches[0]) throw new Error(`the data does not fit the schema: ${explainMismatch(ANSWER, mismatches[0])}`);
      if (repairCount > 0) throw new Error(`the data does not fit the schema: ${JSON.stringify(data)}`);
    } catch (error) {
      if (!(error instanceof UnsupportedFormat)) throw error;
    }
  },
  async embed(provider, model, options) {
    const texts = ["A cat sleeps on the sofa.", "Interest rates rose again.", "Les tomates sont mûres."];
    const batch = checkedVectors(await provider.embed(model, texts, options()), texts.length);
    if (new Set(batch.map(String)).size < texts.length) throw new Error("different texts got the same vector");
    for (const [index, text] of texts.entries()) {
      const [alone = []] = checkedVectors(await provider.embed(model, [text], options()), 1);
      if (alone.length !== batch[0]?.length) throw new Error("vectors differ in length from one request to the next");
      // A model's numbers may vary a little with the batch, so the nearest vector counts, not an equal one.
      const distances = batch.map((vector) =>
        vector.reduce((sum, value, at) => sum + (value - (alone[at] ?? 0)) ** 2, 0),
      );
      if (distances[index] !== Math.min(...distances)) throw new Error("the vectors are not in the order of the texts");
    }
  },
};

/**
 * Calls every route that a registered provider advertises, in whatever language it is written, and checks the answers.
 * Gives the routes that it checked, or throws one error that lists every problem.
 */
export async function checkProvider(host: TestHost, check: ProviderCheck = {}): Promise<Route[]> {
  const { id, model = "test", embeddingModel = model, timeout = 60_000 } = check;
  const registered = host.registrations().flatMap(({ providers = [] }) => providers);
  const [advertised, another] = registered.filter((provider) => id === undefined || provider.id === id);
  if (!advertised || another) {
    throw new GolemError(
      `give checkProvider the id of one registered provider: ${registered.map((one) => one.id).join(", ") || "there is none"}.`,
    );
  }
  const routes = (Object.keys(PROBES) as Route[]).filter((route) => advertised[route]);
  const problems: string[] = [];
  for (const route of routes) {
    const options = (): { signal: AbortSignal } => ({ signal: AbortSignal.timeout(timeout) });
    await PROBES[route](host.provider(advertised.id), route === "embed" ? embeddingModel : model, options).catch(
      (error) => {
        problems.push(`- ${route}: ${describeThrown(error)}`);
      },
    );
  }
  if (problems.length > 0)
    throw new GolemError(`provider "${advertised.id}" does not do what it advertises:\n${problems.join("\n")}`);
  return routes;
}
