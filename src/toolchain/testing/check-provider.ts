import { Secrets } from "../../core/extension/secrets/secrets.js";
import { GolemError, UnsupportedFormat } from "../../core/protocol/errors.js";
import { parseJson } from "../../core/protocol/json.js";
import type { JsonSchema, Message, ToolDef } from "../../core/protocol/wire.js";
import { explainMismatch } from "../../core/schema/explain.js";
import { fitValue } from "../../core/schema/fit.js";
import { describeThrown } from "../../core/util/thrown.js";
import { checkedReply, checkedVectors } from "../../host/callbacks/replies.js";
import type { RemoteProvider } from "../embedded-host/extension-calls.js";
import { MEMORY, MEMORY_FORMAT, requestOf, type Shape, TURN_SHAPES } from "./request-shapes.js";
import type { TestHost } from "./test-host.js";

/** The options of `checkProvider`. */
export interface ProviderCheck {
  /** The id of the provider to check. Default: the only one that is registered. */
  id?: string;
  /** The model to ask for. Default: `"test"`. */
  model?: string;
  /** The model to ask for embeddings. Default: `model`. */
  embeddingModel?: string;
  /** How long each request may take, in milliseconds. Default: 60 s. */
  timeout?: number;
}

type Route = "chat" | "structured" | "embed";
type Probe = (provider: RemoteProvider, model: string, options: () => { signal: AbortSignal }) => Promise<void>;

/** A test may queue its server's responses, so a check that passes always makes the same number of requests. */
const PROBES: Record<Route, Probe> = {
  async chat(provider, model, options) {
    const failureOf = (shapes: Shape[]): Promise<unknown> => {
      const { messages, tools } = requestOf(shapes);
      return provider
        .chat(model, messages, tools, options())
        .then((reply) => checkChatReply(reply, tools))
        .catch((error: unknown) => error);
    };
    for (const shapes of [[MEMORY], TURN_SHAPES]) {
      const failure = await failureOf(shapes);
      if (failure) throw new Error(await blame(shapes, failure, failureOf));
    }
  },
  async structured(provider, model, options) {
    try {
      const data = await provider.chatStructured(model, requestOf([MEMORY]).messages, MEMORY_FORMAT, options());
      const problem = misfit(MEMORY_FORMAT.schema, data);
      if (problem) throw new Error(`the data does not fit the schema: ${problem}`);
    } catch (error) {
      if (!(error instanceof UnsupportedFormat)) throw new Error(`given ${MEMORY.name}`, { cause: error });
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

function checkChatReply(reply: Message, tools: ToolDef[]): void {
  const { content, tool_calls } = checkedReply(new Secrets(), reply);
  if (!content && !tool_calls) throw new Error("the reply has neither text nor tool calls");
  for (const { function: called } of tool_calls ?? []) {
    if (!tools.some(({ name }) => name === called.name))
      throw new Error(`it called ${called.name}, which was not offered`);
    if (parseJson(called.arguments || "{}") === undefined) throw new Error("a tool call's arguments are not JSON");
  }
}

/** Sends the shapes of a request that failed one at a time, to name those that are at fault. */
async function blame(
  shapes: Shape[],
  failure: unknown,
  failureOf: (shapes: Shape[]) => Promise<unknown>,
): Promise<string> {
  const isWorthAsking = shapes.length > 1 && (failure as Error).name !== "TimeoutError";
  const faults: string[] = [];
  for (const shape of isWorthAsking ? shapes : []) {
    const own = await failureOf([shape]);
    if (own) faults.push(`given ${shape.name}: ${describeThrown(own)}`);
  }
  if (faults.length > 0 && faults.length < shapes.length) return faults.join("\n- chat: ");
  return `given ${shapes.length > 1 ? "a conversation with tools" : shapes[0]?.name}: ${describeThrown(failure)}`;
}

function misfit(schema: JsonSchema, data: unknown): string | undefined {
  const { mismatches, repairCount } = fitValue(schema, data);
  if (mismatches[0]) return explainMismatch(schema, mismatches[0]);
  return repairCount > 0 ? JSON.stringify(data) : undefined;
}

/**
 * Tests a provider by sending requests like the host's to each method that it has. The provider may be written in any
 * language. It gives the names of the routes that it checked, or throws one error that lists all the problems.
 * @example
 * await using host = await startHost();
 * await checkProvider(host, { model: "small" }); // ["chat"]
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
