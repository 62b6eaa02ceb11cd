import { noteLeftOut } from "../../core/extension/activity.js";
import type { Extension } from "../../core/extension/extension.js";
import { SetupError } from "../../core/protocol/errors.js";
import { jsonBytes } from "../../core/protocol/json.js";
import { CONTEXT_BUDGET } from "../../core/protocol/limits.js";
import { CANNOT_FIT } from "../../core/protocol/too-long.js";
import type { Message, ToolDef } from "../../core/protocol/wire.js";
import { counted } from "../../core/util/text.js";
import { History } from "./history.js";
import { limitIn, refusedWithFiles } from "./refusals.js";

/** English takes about four bytes for a token, and JSON and Chinese about three. Guessing high keeps within a limit. */
const BYTES_PER_TOKEN = 3;
/** Of a limit that a server names, the rest is left for the reply. */
const FOR_REQUEST = 0.8;
/** The rest is for what a server's own format adds to the messages and the tools. */
const FOR_CONTENT = 0.97;
const AFTER_REFUSAL = 0.7;
/** Each attempt uploads the files again. */
const AFTER_REFUSAL_WITH_FILES = 0.4;
const LEAST_LIMIT_BYTES = 100;
/** The share of a limit that the conversation gets, however much the tools and the system message take. */
const LEAST_FOR_HISTORY = 0.25;
const LEAST_BUDGET = 500;
/** A server may be started again with a larger context. */
const NAMED_LIMIT_MS = 24 * 60 * 60_000;
const GUESSED_LIMIT_MS = 60 * 60_000;

const learned = new WeakMap<Extension, Map<string, { bytes: number; until: number }>>();
const crowded = new WeakSet<Extension>();

export async function askWithinContext<Answer>(
  extension: Extension,
  model: string,
  { messages, tools = [] }: { messages: Message[]; tools?: ToolDef[] },
  ask: (messages: Message[]) => Promise<Answer>,
): Promise<Answer> {
  const limits = learned.get(extension) ?? new Map();
  learned.set(extension, limits);
  const opening = messages.findIndex(({ role }) => role !== "system");
  const system = opening === -1 ? messages : messages.slice(0, opening);
  const history = new History(messages.slice(system.length));
  const fixed = jsonBytes(system) + jsonBytes(tools);
  const budget = budgetOf(extension) * BYTES_PER_TOKEN;
  if (fixed > budget * (1 - LEAST_FOR_HISTORY)) warnOfCrowding(extension, fixed);

  const known = limits.get(model);
  let limit = Math.min(budget, known && known.until > Date.now() ? known.bytes : Infinity);
  let refused: { size: number; error: unknown; named: number; hadFiles: boolean } | undefined;
  for (;;) {
    const fitted = history.within(Math.max(limit * FOR_CONTENT - fixed, limit * LEAST_FOR_HISTORY));
    const size = fixed + jsonBytes(fitted);
    if (refused && size >= refused.size) {
      if (limit < LEAST_LIMIT_BYTES) throw cannotFit(refused.error);
      limit *= AFTER_REFUSAL;
      continue;
    }
    noteLeftOut(
      "history",
      history.lossesIn(fitted, () => `to fit in about ${inTokens(limit)}`),
    );
    try {
      const answer = await ask([...system, ...fitted]);
      // Only a limit that has helped is kept. One message that fits no model says nothing about this one.
      const bytes = refused?.hadFiles ? refused.named : limit;
      if (refused && bytes < budget) {
        limits.set(model, {
          bytes,
          until: Date.now() + (refused.named < Infinity ? NAMED_LIMIT_MS : GUESSED_LIMIT_MS),
        });
        extension.log.info(`a request was too long for its model, which now gets at most about ${inTokens(bytes)}.`);
      }
      return answer;
    } catch (error) {
      const tokens = limitIn(error);
      if (tokens === undefined) throw error;
      const hasFiles = refusedWithFiles.has(error as object);
      refused = {
        size,
        error,
        named: tokens * FOR_REQUEST * BYTES_PER_TOKEN,
        hadFiles: hasFiles || !!refused?.hadFiles,
      };
      limit = Math.min(Math.min(limit, size) * (hasFiles ? AFTER_REFUSAL_WITH_FILES : AFTER_REFUSAL), refused.named);
    }
  }
}

function budgetOf({ env }: Extension): number {
  const given = env.CONTEXT_BUDGET?.trim();
  const budget = given ? Number(given.replace(/[,_ ](?=\d{3}\b)/g, "")) : CONTEXT_BUDGET;
  if (budget >= LEAST_BUDGET) return budget;
  throw new SetupError(
    `CONTEXT_BUDGET must be a number of tokens from ${LEAST_BUDGET} up, such as ${CONTEXT_BUDGET}, but it is ${JSON.stringify(given)}.`,
  );
}

function warnOfCrowding(extension: Extension, bytes: number): void {
  if (crowded.has(extension)) return;
  crowded.add(extension);
  extension.log.warn(
    `the tools and the system message alone take about ${inTokens(bytes)}, so requests pass CONTEXT_BUDGET and hold ` +
      'little of the conversation. Raise that setting, or put large sets of tools behind "search".',
  );
}

function cannotFit(cause: unknown): Error {
  const fix = "Send less at once, offer fewer tools, or use a model with a larger context";
  return new Error(`${CANNOT_FIT}. ${fix}`, { cause });
}

function inTokens(bytes: number): string {
  return counted(Math.round(bytes / BYTES_PER_TOKEN), "token");
}
