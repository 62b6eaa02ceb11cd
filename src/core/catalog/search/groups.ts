import { shorten, wordsOf } from "../../util/text.js";
import type { ListedTool } from "../resolve.js";

const NAME_LENGTH = 60;
/** Of three letters or more, in a tool's name. */
const WORD = /[A-Za-z][a-z]{2,}|[A-Z]{3,}(?![a-z])/g;
/** Words of a tool's name that do not say what it works on. */
const NO_SUBJECT = new Set(
  wordsOf(
    "get list read show find search check create add post put set update edit patch write delete remove cancel " +
      "retrieve fetch start stop run send head all the for and with from",
  ),
);

export interface Group {
  name: string;
  tools: ListedTool[];
}

/**
 * By `keyOf` their names, the largest first. A tool's group is the one that its source gives, or else the keys above it
 * in its set, or else a word of its name.
 */
export function groupsOf(search: string, tools: ListedTool[]): Map<string, Group> {
  const hasOneSource = new Set(tools.map(({ options }) => options.source?.name)).size === 1;
  const keysAbove = ({ path }: ListedTool): string => path.slice(0, -1).join("_");
  const hasOnePlace = new Set(tools.map(keysAbove)).size === 1;
  const given = tools.map((tool) => {
    const name = tool.options.source ? tool.options.group : !hasOnePlace && keysAbove(tool);
    return name && /[\p{L}\p{N}]/u.test(name) ? name : undefined;
  });
  const subjects = subjectsOf(
    search,
    tools.filter((_, index) => !given[index]),
  );
  const groups = new Map<string, Group>();
  // Most tools share a name, and a start should not work out its key for each.
  const known = new Map<string, Group>();
  for (const [index, tool] of tools.entries()) {
    const { source } = tool.options;
    const name = `${source && !hasOneSource ? `${source.name} ` : ""}${given[index] ?? subjects.get(tool)}`;
    let group = known.get(name);
    if (!group) {
      group = groups.get(keyOf(name)) ?? { name: tidied(name), tools: [] };
      groups.set(keyOf(name), group);
      known.set(name, group);
    }
    group.tools.push(tool);
  }
  return new Map([...groups].sort(([, a], [, b]) => b.tools.length - a.tools.length));
}

/** The same for "Shared links" and "sharedLink". */
export function keyOf(name: string): string {
  return singular(wordsOf(tidied(name)).join(""));
}

function tidied(name: string): string {
  return shorten(name.replace(/\s+/g, " ").trim(), NAME_LENGTH);
}

/** Only for comparing: "cookie" and "cookies" both give "cooky". */
function singular(word: string): string {
  const stem = word.length > 2 && word.endsWith("s") ? word.slice(0, -1) : word;
  return stem.endsWith("ie") ? `${stem.slice(0, -2)}y` : stem;
}

/** For each tool, the first word of its name that some of the others share. Failing that, one that all do, or its first. */
function subjectsOf(search: string, tools: ListedTool[]): Map<ListedTool, string> {
  const counts = new Map<string, number>();
  const candidates = tools.map(({ path, options }) => {
    const prefix = `${options.source?.name ?? search}_`;
    const name = path.at(-1) as string;
    const words = (name.startsWith(prefix) ? name.slice(prefix.length) : name).match(WORD) ?? [];
    const subjects = words.map((word) => word.toLowerCase()).filter((word) => !NO_SUBJECT.has(word));
    for (const word of new Set(subjects.map(singular))) counts.set(word, (counts.get(word) ?? 0) + 1);
    return subjects;
  });
  return new Map(
    tools.map((tool, index) => {
      const words = candidates[index] as string[];
      const isShared = (word: string): boolean => counts.get(singular(word)) !== 1;
      const telling = words.find((word) => isShared(word) && counts.get(singular(word)) !== tools.length);
      return [tool, telling ?? words.find(isShared) ?? words[0] ?? "other"];
    }),
  );
}
