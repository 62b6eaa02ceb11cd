import { quoteLongNumbers, sortedJson } from "../../core/protocol/json.js";
import type { Message, Reply, ToolDef } from "../../core/protocol/wire.js";
import { counted, printable, shorten } from "../../core/util/text.js";
import { describeThrown } from "../../core/util/thrown.js";
import { liveTools, type Model, SYSTEM } from "../embedded-host/agent.js";
import type { EmbeddedHost } from "../embedded-host/host.js";
import { structureOf } from "./json-text.js";
import { Mask } from "./mask.js";
import { describeCall, type RecordedCall, type Recording, textOf, wireCall } from "./recording.js";

const TEXT_SHOWN = 80;

type Choice = Pick<RecordedCall, "tool" | "arguments">[];

/** One request of the recording, and what the model chose then. */
interface Decision {
  /** Set for the first request of a turn. */
  heading: string | undefined;
  round: number;
  messages: Message[];
  recorded: Choice;
}

interface TryOptions {
  host: EmbeddedHost;
  model: Model;
  times: number;
  signal: AbortSignal;
  /** Gets text that is safe for a terminal, as each round ends. */
  print(text: string): unknown;
}

/**
 * Asks a model each request of a recording, with today's tools. Every request has the recorded history, whatever the
 * model chose before, so no tool runs. True when it chose as recorded in most runs of each round, and never failed.
 */
export async function tryModel(recording: Recording, options: TryOptions): Promise<boolean> {
  const { host, model, times, signal } = options;
  const print = (text: string): unknown => options.print(printable(new Mask(host).hide(text)));
  const tools = liveTools(host.agentContext());
  const total = { replies: 0, matches: 0, failures: 0, missed: 0 };
  for (const { heading, round, messages, recorded } of decisionsOf(recording)) {
    const choices: Choice[] = [];
    const failures: string[] = [];
    for (let run = 0; run < times; run++) {
      try {
        choices.push(choiceOf(await model(messages, tools, signal), new Mask(host)));
      } catch (error) {
        failures.push(describeThrown(error));
      }
      signal.throwIfAborted();
    }
    const others = choices.filter((choice) => keyOf(choice) !== keyOf(recorded));
    const matches = choices.length - others.length;
    const lines = [
      ...(heading ? [`  ${heading}`] : []),
      `    round ${round}: ${describeChoice(recorded)}${notOffered(recorded, tools)}`,
      ...(choices.length > 0 ? [`      ${score(recorded, choices, matches)}`] : []),
      ...tally(others, keyOf).map(([choice, count]) => `      ${count} × ${describeChoice(choice)}`),
      ...tally(failures, String).map(([failure, count]) => `      ${count} × the provider failed: ${failure}`),
    ];
    await print(lines.join("\n"));
    total.replies += choices.length;
    total.matches += matches;
    total.failures += failures.length;
    if (choices.length > 0 && matches <= others.length) total.missed++;
  }
  const summary = [
    total.replies > 0 && `The model chose as recorded in ${total.matches} of ${counted(total.replies, "answer")}.`,
    total.missed > 0 && `In ${counted(total.missed, "round")} it did so in half of the runs or fewer.`,
    total.failures > 0 && `The provider failed ${counted(total.failures, "time")}.`,
  ];
  await print(`  ${summary.filter(Boolean).join(" ") || "The model answered no request in this recording."}`);
  return total.replies > 0 && total.missed + total.failures === 0;
}

function* decisionsOf({ turns }: Recording): Generator<Decision> {
  const histories = new Map<string, Message[]>();
  let callCount = 0;
  for (const [index, { conversation, user, rounds, reply, error }] of turns.entries()) {
    const messages = histories.get(conversation) ?? [SYSTEM];
    histories.set(conversation, messages);
    const decision = (at: number, recorded: Choice): Decision => {
      const heading = at === 0 ? `turn ${index + 1}: ${JSON.stringify(shorten(user, TEXT_SHOWN))}` : undefined;
      return { heading, round: at + 1, messages: [...messages], recorded };
    };
    messages.push({ role: "user", content: user });
    for (const [at, { text = "", calls }] of rounds.entries()) {
      yield decision(at, calls);
      const sent = calls.map((call) => ({
        wire: wireCall(++callCount, { name: call.tool, args: textOf(call.arguments) }),
        content: call.task ?? textOf(call.result),
      }));
      messages.push({ role: "assistant", content: text, tool_calls: sent.map(({ wire }) => wire) });
      for (const { wire, content } of sent) messages.push({ role: "tool", content, tool_call_id: wire.id });
    }
    if (error === undefined) yield decision(rounds.length, []);
    messages.push({ role: "assistant", content: error ?? reply ?? "" });
  }
}

function choiceOf({ tool_calls }: Reply, { hide }: Mask): Choice {
  return (tool_calls ?? []).map(({ function: call }) => ({ tool: call.name, arguments: hide(call.arguments ?? "") }));
}

/** A key that is equal for choices that differ only in the order of calls and keys, or in how their JSON is spelt. */
function keyOf(choice: Choice): string {
  const keys = choice.map(({ tool, arguments: args }) => {
    const text = textOf(args).trim() || "{}";
    return sortedJson([tool, structureOf(text) ? structureOf(quoteLongNumbers(text)) : text]);
  });
  return keys.sort().join("\n");
}

function score(recorded: Choice, choices: Choice[], matches: number): string {
  if (recorded.length === 0) return `no tool: ${matches} of ${choices.length}`;
  const namesOf = (choice: Choice): string => JSON.stringify(choice.map(({ tool }) => tool).sort());
  const sameTools = choices.filter((choice) => namesOf(choice) === namesOf(recorded)).length;
  return `same tools: ${sameTools} of ${choices.length}; same tools and arguments: ${matches} of ${choices.length}`;
}

function describeChoice(choice: Choice): string {
  return choice.map(describeCall).join(", ") || "a reply with no tool call";
}

function notOffered(recorded: Choice, tools: ToolDef[]): string {
  const gone = new Set(recorded.map(({ tool }) => tool).filter((tool) => !tools.some(({ name }) => name === tool)));
  return gone.size > 0 ? ` (not offered today: ${[...gone].join(", ")})` : "";
}

/** The most frequent first. */
function tally<Item>(items: Item[], keyFor: (item: Item) => string): [Item, number][] {
  const counts = new Map<string, [Item, number]>();
  for (const item of items) counts.set(keyFor(item), [item, (counts.get(keyFor(item))?.[1] ?? 0) + 1]);
  return [...counts.values()].sort(([, a], [, b]) => b - a);
}
