import { setTimeout as sleep } from "node:timers/promises";
import { editDistance } from "../../../core/util/nearest.js";
import type { Started } from "../../../start/start.js";
import { settleTools } from "../../../start/start.js";

/** A name has at most 64 characters. */
const NAME_WORDS = 32;

/** The leading words name the tool, so `stock show 7` calls `stock_show`. The name may be one that no tool has. */
export async function findTool(extension: Started, words: string[]): Promise<{ name: string; rest: string[] }> {
  const { catalog } = extension;
  const firstPair = words.findIndex((word, index) => index > 0 && word.includes("="));
  const leading = words.slice(0, firstPair === -1 ? undefined : firstPair).slice(0, NAME_WORDS);
  const names = leading.map((_, last) => leading.slice(0, last + 1).join("_"));
  const longest = (): number => names.findLastIndex((name) => catalog.has(name));
  // A slow MCP server is worth waiting for only while the tool has not turned up.
  const settled = settleTools(extension).then(() => true);
  while (longest() === -1 && !(await Promise.race([settled, sleep(20, false)])));
  const last = longest() === -1 ? likeliest(names, catalog.allNames()) : longest();
  return { name: names[last] as string, rest: words.slice(last + 1) };
}

/** Where a wrong name ends and its values begin: after a group's name and one more word, or nearest to a tool's. */
function likeliest(names: string[], tools: string[]): number {
  const group = names.findLastIndex((name) => tools.some((tool) => tool.startsWith(`${name}_`)));
  if (group !== -1) return Math.min(group + 1, names.length - 1);
  const distances = names.map((name) => Math.min(...tools.map((tool) => editDistance(name.slice(0, 200), tool))));
  return distances.indexOf(Math.min(...distances));
}
