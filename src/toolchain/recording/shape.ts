import { SetupError } from "../../core/protocol/errors.js";
import { isObject, isStructured } from "../../core/protocol/json.js";
import {
  boolean,
  fields,
  listOf,
  mapOf,
  oneOf,
  optional,
  type Reader,
  refuse,
  string,
} from "../../core/protocol/shape.js";
import { didYouMean } from "../../core/util/nearest.js";
import {
  callsOf,
  FORMAT,
  type Marks,
  type RecordedAsk,
  type RecordedCall,
  type RecordedQuestion,
  type RecordedRound,
  type RecordedTool,
  type RecordedTurn,
  type Recording,
  type Stored,
  textOf,
  toolsOf,
} from "./recording.js";
import { readVarying } from "./varying.js";

const CANCELLED = /^error: .*the caller cancelled the call/;

const stored: Reader<Stored> = (value, place) =>
  typeof value === "string" || isStructured(value) ? value : refuse(place, "a string, an object or a list", value);

const varies: Reader<Marks["varies"]> = (value, place) => {
  if (value === undefined || typeof value === "boolean") return value;
  if (!Array.isArray(value)) refuse(place, 'true, or a list such as ["$.id"]', value);
  const marks = listOf(string)(value, place);
  readVarying(marks, place);
  return marks;
};

const steps = optional(
  listOf((value, place) => (typeof value === "number" ? value : refuse(place, "a number", value))),
);

const marks = { mock: optional(boolean), varies };

const tool = fields<RecordedTool>({
  ...marks,
  extension: optional(string),
  description: optional(string),
  parameters: optional((value, place) => (isObject(value) ? value : refuse(place, "a JSON Schema object", value))),
});

const question = fields<RecordedQuestion>({
  kind: oneOf("ask", "confirm", "approve"),
  text: optional(string),
  answer: optional(string),
  withdrawn: optional(boolean),
  steps,
});

const call = fields<RecordedCall>({
  tool: string,
  ...marks,
  arguments: stored,
  steps,
  task: optional(string),
  stopped: optional(boolean),
  always: optional(listOf(string)),
  questions: optional(listOf(question)),
  asks: optional(
    listOf(fields<RecordedAsk>({ prompt: string, failed: optional(boolean), answer: optional(string), steps })),
  ),
  failed: optional(boolean),
  result: stored,
});

const round = fields<RecordedRound>({
  text: optional(string),
  calls: (value, place) => {
    const calls = listOf(call)(value, place);
    if (calls.length === 0) throw new SetupError(`${place} is empty. Add a call, or remove the round.`);
    return calls;
  },
});

const turn = fields<RecordedTurn>({
  conversation: string,
  channel: string,
  user: string,
  rounds: listOf(round),
  reply: optional(string),
  error: optional(string),
});

const whole = fields<Recording>({
  format: (value, place) => (value === 1 || value === FORMAT ? FORMAT : refuse(place, String(FORMAT), value)),
  tools: mapOf(tool),
  turns: listOf(turn),
});

/** Checks a parsed file. Its messages point at places by JSON path. */
export function checkedRecording(value: unknown): Recording {
  const recording = whole(value, "$");
  if (recording.turns.length === 0)
    throw new SetupError("$.turns is empty, so it would test nothing. Record it again.");
  // A misspelt name would let a tool run that was meant not to.
  const called = new Set(callsOf(recording).flatMap(toolsOf));
  for (const [name, { mock, varies, parameters }] of Object.entries(recording.tools)) {
    if (called.has(name) || parameters || !(mock || varies)) continue;
    const fix = didYouMean(name, [...called]) || " Correct the name, or remove it.";
    throw new SetupError(`$.tools marks ${JSON.stringify(name)}, which no call here names.${fix}`);
  }
  // The calls that a stop cut short or kept from running must not run now, and format 1 does not mark them.
  for (const { rounds } of recording.turns.filter(({ error }) => error !== undefined)) {
    for (const one of rounds.at(-1)?.calls ?? [])
      if (one.failed && !one.stopped && CANCELLED.test(textOf(one.result))) one.mock = true;
  }
  const channels = new Map<string, string>();
  for (const [index, { conversation, channel }] of recording.turns.entries()) {
    const first = channels.get(conversation) ?? channel;
    if (first !== channel) refuse(`$.turns[${index}].channel`, `"${first}", as earlier in its conversation`, channel);
    channels.set(conversation, channel);
  }
  return recording;
}
