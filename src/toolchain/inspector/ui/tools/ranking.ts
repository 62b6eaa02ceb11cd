import { wordsOf } from "../../../../core/util/text.js";
import type { ToolSummary } from "../../wire.js";
import { matcher } from "../parts/search.js";

/**
 * The tools that have every word of a query, the best first: by its very name or id, then by the words of those or of the
 * description's first sentence, and then by the rest. Of two such, the one with fewer other words is nearer.
 */
export function ranked(tools: ToolSummary[], query: string): ToolSummary[] {
  const wanted = query.trim().toLowerCase();
  if (!wanted) return tools;
  const matches = matcher(wordsOf(query).join(" ") || query);
  const scored = tools.flatMap((tool) => {
    const { name, id = name, description, extension } = tool;
    if (!matches(name, id, description, extension)) return [];
    if ([name, id].some((one) => one.toLowerCase() === wanted)) return { tool, score: 0 };
    const titles = [id, name, description.split(/\n|\.\s/, 1)[0] ?? ""].filter((title) => matches(title));
    return { tool, score: Math.min(1e6, ...titles.map(({ length }) => length)) };
  });
  return scored.sort((a, b) => a.score - b.score).map(({ tool }) => tool);
}
