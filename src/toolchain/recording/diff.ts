import { isDeepStrictEqual } from "node:util";
import { diffArrays } from "diff";
import { isObject } from "../../core/protocol/json.js";
import { ownMember } from "../../core/protocol/natives.js";
import { shorten } from "../../core/util/text.js";
import { spellStep } from "./varying.js";

const LINE_LENGTH = 200;
const CONTEXT_LINES = 2;
/** Aligning takes time by the square of the number of edits. Beyond this many, all is shown as replaced. */
const MOST_EDITS = 1000;

/** What stands at the same place in both, or a run of items that are the same. */
interface Run<Item> {
  same: Item[];
  removed: Item[];
  added: Item[];
}

/** Each place where two JSON values differ, as a `-` line, a `+` line or both. */
export function* diffJson(old: unknown, now: unknown, path = "$"): Generator<string> {
  if (isObject(old) && isObject(now)) {
    for (const key of new Set([...Object.keys(old), ...Object.keys(now)]))
      yield* diffJson(ownMember(old, key), ownMember(now, key), path + spellStep(key));
  } else if (Array.isArray(old) && Array.isArray(now)) {
    yield* diffLists(old, now, path);
  } else if (old !== now) {
    const [before, after] = excerpts(JSON.stringify(old) ?? "", JSON.stringify(now) ?? "");
    if (before) yield `- ${path}: ${before}`;
    if (after) yield `+ ${path}: ${after}`;
  }
}

function* diffLists(old: unknown[], now: unknown[], path: string): Generator<string> {
  let [oldAt, nowAt] = [0, 0];
  for (const { same, removed, added } of runsOf(old, now)) {
    for (let index = 0; index < Math.max(removed.length, added.length); index++) {
      const place = (index < added.length ? nowAt : oldAt) + index;
      yield* diffJson(removed[index], added[index], path + spellStep(place));
    }
    oldAt += same.length + removed.length;
    nowAt += same.length + added.length;
  }
}

/** The lines that differ, with a few around them. */
export function* diffText(old: string, now: string): Generator<string> {
  if (old === now) return;
  const runs = runsOf(old.split("\n"), now.split("\n"));
  for (const [index, { same, removed, added }] of runs.entries()) {
    const head = index > 0 ? CONTEXT_LINES : 0;
    const tail = index < runs.length - 1 ? CONTEXT_LINES : 0;
    const left = same.length - head - tail;
    const shown = left > 1 ? [...same.slice(0, head), `… ${left} lines`, ...same.slice(head + left)] : same;
    for (const line of shown) yield `  ${shorten(line, LINE_LENGTH)}`;
    for (const [at, line] of removed.entries()) yield `- ${visible(excerpts(line, added[at] ?? "")[0])}`;
    for (const [at, line] of added.entries()) yield `+ ${visible(excerpts(line, removed[at] ?? "")[0])}`;
  }
}

function runsOf<Item>(old: Item[], now: Item[]): Run<Item>[] {
  const changes = diffArrays(old, now, { comparator: isDeepStrictEqual, maxEditLength: MOST_EDITS });
  if (!changes) return [{ same: [], removed: old, added: now }];
  const runs: Run<Item>[] = [];
  for (const { value, added, removed } of changes) {
    const last = runs.at(-1);
    const part = added ? "added" : removed ? "removed" : "same";
    if (part !== "same" && last?.same.length === 0) last[part] = last[part].concat(value);
    else runs.push({ same: [], removed: [], added: [], [part]: value });
  }
  return runs;
}

/** Long texts are shown from just before where they part. */
function excerpts(one: string, other: string): [string, string] {
  let common = 0;
  while (common < one.length && one[common] === other[common]) common++;
  const start = Math.max(one.length, other.length) > LINE_LENGTH ? Math.max(common - LINE_LENGTH / 4, 0) : 0;
  const cut = (text: string): string => (start > 0 ? "…" : "") + shorten(text.slice(start), LINE_LENGTH);
  return [cut(one), cut(other)];
}

function visible(line: string): string {
  return /^$|\s$/.test(line) ? JSON.stringify(line) : line;
}
