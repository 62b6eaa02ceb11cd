import { HOW_TO_SEND } from "../../core/call/results/parts.js";
import { isObject, isStructured, quoteLongNumbers } from "../../core/protocol/json.js";
import { diffJson, diffText } from "./diff.js";
import { inJson, structureOf } from "./json-text.js";
import { type Marks, type RecordedCall, type RecordedQuestion, type RecordedTool, textOf } from "./recording.js";
import { type PathStep, readVarying, type Varying } from "./varying.js";

const VARIES = "[varies]";
/** How much of a long result is shown depends on the length of its path, but the file is named by its content. */
const SAVED = /\n\[shortened from \d+ bytes; all of it is saved as [^\n]+\]$/;

/** One thing that is not as it was recorded. */
export interface Difference {
  what: string;
  /** `-` for what was recorded, and `+` for what is so now. */
  lines: string[];
}

export function compareTool(old: RecordedTool, now: RecordedTool): Difference[] {
  return [
    {
      what: "the description has changed",
      lines: old.description === undefined ? [] : [...diffText(old.description, now.description ?? "")],
    },
    { what: "the schema has changed", lines: old.parameters ? [...diffJson(old.parameters, now.parameters)] : [] },
  ].filter(({ lines }) => lines.length > 0);
}

export function varyingOf(marks: Marks[]): Varying {
  return readVarying(marks.flatMap(({ varies }) => (Array.isArray(varies) ? varies : [])));
}

export function compareCall(old: RecordedCall, now: RecordedCall, marks: Marks[]): Difference[] {
  const varying = varyingOf(marks);
  const isAllVarying = marks.some(({ varies }) => varies === true);
  const [before, after] = [resultOf(old), resultOf(now)];
  const wordless = old.questions?.flatMap(({ kind, text }) => (text === undefined ? [kind] : [])) ?? [];
  const questionsOf = ({ questions = [] }: RecordedCall): string[] =>
    questions.map(({ text, ...question }) => {
      const isCompared = !isAllVarying && !wordless.includes(question.kind);
      return describeQuestion({ ...question, text: isCompared ? text && withoutPatterns(text, varying) : undefined });
    });
  // A tool may ask several at once, so their order does not count.
  const promptsOf = ({ asks = [] }: RecordedCall): string =>
    asks
      .map(({ prompt }) => (isAllVarying ? VARIES : withoutPatterns(prompt, varying)))
      .sort()
      .join("\n\n");
  const differences = [
    { what: "the questions have changed", lines: unmatched(questionsOf(old), questionsOf(now)) },
    { what: "what it asks the model has changed", lines: [...diffText(promptsOf(old), promptsOf(now))] },
  ];
  if (Boolean(old.failed) !== Boolean(now.failed)) {
    const what = now.failed ? "it fails now" : "it no longer fails";
    differences.push({ what, lines: before === after ? [`  ${after}`] : [...diffText(before, after)] });
  } else if (!isAllVarying) {
    differences.push({ what: "the result has changed", lines: compareResults(before, after, varying) });
  }
  return differences.filter(({ lines }) => lines.length > 0);
}

/** The advice is this package's, so a recording matches with it or without. */
function resultOf({ result }: RecordedCall): string {
  return textOf(result).replaceAll(HOW_TO_SEND, "").replaceAll(inJson(HOW_TO_SEND), "");
}

function compareResults(old: string, now: string, varying: Varying): string[] {
  const [before, after] = [withoutPatterns(old, varying), withoutPatterns(now, varying)];
  const saved = SAVED.exec(before)?.[0];
  if (before === after || (saved && after.endsWith(saved))) return [];
  const [oldJson, nowJson] = [old, now].map((text) => structureOf(text) && structureOf(quoteLongNumbers(text)));
  if (!oldJson || !nowJson) return [...diffText(before, after)];
  return [...diffJson(steady(oldJson, varying.paths, varying), steady(nowJson, varying.paths, varying))];
}

/** A value without what varies in it. `paths` are what is left of those that lead here. */
function steady(value: unknown, paths: PathStep[][], varying: Varying): unknown {
  if (paths.some((path) => path.length === 0)) return VARIES;
  if (!isStructured(value)) {
    const text = withoutPatterns(String(value), varying);
    return text === String(value) ? value : text;
  }
  // Where every member varies, so may their number.
  if (paths.some((path) => path.length === 1 && path[0] === null)) return isObject(value) ? {} : [];
  const member = (key: string, item: unknown): unknown => {
    const onward = paths.filter(([step]) => step === null || step === key).map((path) => path.slice(1));
    return steady(item, onward, varying);
  };
  if (Array.isArray(value)) return value.map((item, index) => member(String(index), item));
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, member(key, item)]));
}

export function withoutPatterns(text: string, { patterns }: Varying): string {
  return patterns.reduce((rest, pattern) => rest.replace(pattern, (found) => found && VARIES), text);
}

function describeQuestion({ kind, text, answer }: RecordedQuestion): string {
  const asked = text === undefined ? kind : `${kind} ${JSON.stringify(text)}`;
  return `${asked}, ${answer === undefined ? "with no answer" : `answered ${JSON.stringify(answer)}`}`;
}

/** A tool may ask several at once, so their order does not count. */
function unmatched(old: string[], now: string[]): string[] {
  const added = [...now];
  const removed = old.filter((line) => !added.includes(line) || !added.splice(added.indexOf(line), 1));
  return [...removed.map((line) => `- ${line}`), ...added.map((line) => `+ ${line}`)];
}
