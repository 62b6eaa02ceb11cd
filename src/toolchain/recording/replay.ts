import { setOwn } from "../../core/protocol/json.js";
import { printable } from "../../core/util/text.js";
import { compareCall, compareTool, type Difference } from "./compare.js";
import { readRecording, writeRecording } from "./file.js";
import { mapStrings } from "./json-text.js";
import { Mask } from "./mask.js";
import { type Played, play, type Stage } from "./play.js";
import {
  describeCall,
  isMocked,
  marksOf,
  type RecordedCall,
  type RecordedTool,
  type Recording,
  textOf,
} from "./recording.js";
import { adviceFor, describeDifferences, missingFor, missingIn } from "./report.js";
import { recordedCall, recordedTool, type SeenCall } from "./seen.js";

/** The options of `host.replay`. */
export interface ReplayOptions {
  /** Accepts the differences and writes them into the file. What you have marked there as varying stays marked. */
  update?: boolean;
}

export interface ReplayResult {
  hasPassed: boolean;
  /** Whether a call failed that had succeeded. */
  hasNewFailure: boolean;
  /** Safe for a terminal. */
  report: string;
}

/** Plays a file against the real tools, and says what is not as it was recorded. */
export async function replay(stage: Stage, path: string, { update }: ReplayOptions = {}): Promise<ReplayResult> {
  const recording = readRecording(path);
  // Without an extension every result differs, and an update would wipe the recorded ones.
  const lacking = (missing: string): ReplayResult => ({
    hasPassed: false,
    hasNewFailure: false,
    report: printable(`${path}: it needs ${missing}. ${stage.howToAdd}`),
  });
  const missing = missingFor(recording, stage.host);
  if (missing) return lacking(missing);
  const played = await play(stage, recording);
  stage.signal.throwIfAborted();
  const unreached = missingIn(played);
  if (unreached) return lacking(unreached);
  // The mask is made after the play, since a tool may have come to know a secret.
  const mask = new Mask(stage.host);
  const differences = [...acceptTools(recording, played, mask), ...acceptCalls(recording, played, mask)];
  if (update && differences.length > 0) writeRecording(path, recording);
  const hasPassed = update || differences.length === 0;
  const advice = hasPassed ? [] : adviceFor(recording, played, stage);
  const hasNewFailure = [...played].some(([call, { hasFailed }]) => hasFailed && !call.failed);
  const mocked = [...played.keys()].filter((call) => isMocked(recording, call)).length;
  return {
    hasPassed,
    hasNewFailure,
    report: describeDifferences(path, differences, { calls: played.size - mocked, mocked, update, advice }),
  };
}

/** Brings the recording's tools up to date, and gives what it changed. Each is taken as it was at its last call. */
function* acceptTools({ tools }: Recording, played: Played, mask: Mask): Generator<Difference> {
  const last = new Map([...played.keys()].map((call) => [call.tool, call]));
  const offered = new Map([...played.values()].flatMap(({ definition: one }) => (one ? [[one.name, one]] : [])));
  for (const [name, call] of last) {
    const old = Object.hasOwn(tools, name) ? tools[name] : undefined;
    const definition = offered.get(name);
    const now = definition && recordedTool(definition, mask);
    if (!old) {
      // The tool was unknown when the recording was made. Its calls show the difference.
      if (now && call.failed) setOwn(tools, name, now);
    } else if (now) {
      const differences = compareTool(toolWithoutSecrets(old, mask), now);
      yield* differences.map(({ what, lines }) => ({ what: `tool ${name}: ${what}`, lines }));
      if (old.description !== undefined) old.description = now.description;
      if (old.parameters) old.parameters = now.parameters;
    } else if (old.parameters || old.description !== undefined) {
      yield { what: `tool ${name} is gone: none of these extensions offers it`, lines: [] };
      if (old.mock || old.varies) setOwn(tools, name, { mock: old.mock, varies: old.varies });
      else delete tools[name];
    }
  }
}

/**
 * Brings the recording's calls up to date, and gives what it changed. A call that differs only in what varies stays.
 */
function* acceptCalls(recording: Recording, played: Played, mask: Mask): Generator<Difference> {
  for (const [turnAt, { rounds }] of recording.turns.entries()) {
    let count = 0;
    for (const { calls } of rounds) {
      for (const [at, call] of calls.entries()) {
        const place = `turn ${turnAt + 1}, call ${++count}, ${describeCall(call)}`;
        if (isMocked(recording, call)) continue;
        const now = recordedCall(played.get(call) as SeenCall, mask);
        const differences = compareCall(callWithoutSecrets(call, mask), now, marksOf(recording, call));
        yield* differences.map(({ what, lines }) => ({ what: mask.hide(`${place}: ${what}`), lines }));
        const { questions, asks, failed, result } = now;
        const stopped = (call.stopped && textOf(result) === textOf(call.result)) || undefined;
        if (differences.length > 0) calls[at] = inOrder({ ...call, stopped, questions, asks, failed, result });
      }
    }
  }
}

function inOrder({ questions, asks, failed, result, ...rest }: RecordedCall): RecordedCall {
  return { ...rest, questions, asks, failed, result };
}

// What is a secret today may not have been one when it was recorded, so both sides are masked alike.

function toolWithoutSecrets(tool: RecordedTool, { hide }: Mask): RecordedTool {
  return {
    ...tool,
    description: tool.description && hide(tool.description),
    parameters: mapStrings(tool.parameters, hide),
  };
}

function callWithoutSecrets(call: RecordedCall, mask: Mask): RecordedCall {
  const { questions = [], asks = [], failed = false } = call;
  const seen = { name: call.tool, args: "", definition: undefined, questions, asks, text: textOf(call.result) };
  return recordedCall({ ...seen, hasFailed: failed }, mask);
}
