import MiniSearch from "minisearch";
import { isObject } from "../../protocol/json.js";
import type { ToolDef } from "../../protocol/wire.js";
import { choicesOf, propertiesOf } from "../../schema/walk.js";
import { definitionOf, descriptionOf, type ListedTool } from "../resolve.js";
import { relatedTo, termsOf } from "./vocabulary.js";

const RESULTS = 5;
/** In characters. */
const RESULT_LENGTH = 32_000;
const TOO_LONG = { type: "object", description: "Too long to show here. Search for this tool's name to see them." };
const QUERY_TERMS = 30;
/** What a related word counts for, beside the query's own. */
const RELATED = 0.7;
/** For a word that no tool has, which may be misspelt or cut short. */
const LOOSELY = { fuzzy: 0.2, prefix: true };

interface Entry {
  tool: ListedTool;
  description: string;
  /** The terms of the description's first sentence. */
  summary: string[];
}

/** The first is always whole, so a search for a tool's name gives its parameters however long they are. */
export function describeHits(tools: ListedTool[]): ToolDef[] {
  let room = RESULT_LENGTH;
  return tools.map(definitionOf).map((tool, index) => {
    const { length } = JSON.stringify(tool);
    if (index > 0 && length > room) return { ...tool, parameters: TOO_LONG };
    room -= length;
    return tool;
  });
}

/** Ranks tools by the words of their names, descriptions and arguments. */
export class ToolIndex {
  readonly #prefix: string;
  readonly #entries = new Map<string, Entry>();
  readonly #index = new MiniSearch({
    fields: ["name", "summary", "details", "arguments"],
    tokenize: termsOf,
    searchOptions: {
      tokenize: (term) => [term],
      boost: { summary: 1.5, arguments: 0.5 },
      bm25: { k: 1.2, b: 0.5, d: 0.5 },
    },
  });

  constructor(search: string) {
    this.#prefix = `${search}_`;
  }

  /** The best of `tools`, best first. A query that is a tool's name finds that one first. */
  find(query: string, tools: ListedTool[]): ListedTool[] {
    for (const tool of tools) this.#update(tool);
    const byName = new Map(tools.map((tool) => [tool.name, tool]));
    const ranked = this.#rank([...new Set(termsOf(query))].slice(0, QUERY_TERMS));
    const names = new Set([query.trim(), this.#prefix + query.trim(), ...ranked]);
    return [...names].flatMap((name) => byName.get(name) ?? []).slice(0, RESULTS);
  }

  /** Of two tools that match alike, the one whose summary says less besides comes first. */
  #rank(terms: string[]): string[] {
    const scores = new Map<string, number>();
    for (const term of terms) {
      for (const [name, score] of this.#scoresOf(term)) scores.set(name, (scores.get(name) ?? 0) + score);
    }
    const asked = new Set(terms.flatMap((term) => [term, ...relatedTo(term)]));
    const weighed = [...scores].map(([name, score]) => {
      const { summary } = this.#entries.get(name) as Entry;
      const share = (summary.filter((term) => asked.has(term)).length + 1) / (summary.length + 1);
      return { name, score: score * Math.sqrt(share) };
    });
    return weighed.sort((a, b) => b.score - a.score).map(({ name }) => name);
  }

  /** The root of each score, so that one rare word does not outweigh all the others. */
  #scoresOf(term: string): Map<string, number> {
    const scores = new Map<string, number>();
    const note = (word: string, weight: number, options = {}): void => {
      for (const { id, score } of this.#index.search(word, options))
        scores.set(id, Math.max(scores.get(id) ?? 0, Math.sqrt(score) * weight));
    };
    note(term, 1);
    for (const word of relatedTo(term)) note(word, RELATED);
    if (scores.size === 0) note(term, RELATED, LOOSELY);
    return scores;
  }

  /** A description may be computed, and so may have changed. */
  #update(tool: ListedTool): void {
    const { name, hints, input } = tool;
    const description = descriptionOf(tool);
    const known = this.#entries.get(name);
    if (known?.tool === tool && known.description === description) return;
    if (known) this.#index.discard(name);
    const [first = "", ...details] = description.split(/\n|(?<=\.) /);
    const summary = hints.title && hints.title !== first ? `${hints.title} ${first}` : first;
    const choices = Object.values(propertiesOf(input)).filter(isObject).flatMap(choicesOf);
    this.#entries.set(name, { tool, description, summary: [...new Set(termsOf(summary))] });
    this.#index.add({
      id: name,
      name: name.startsWith(this.#prefix) ? name.slice(this.#prefix.length) : name,
      summary,
      details: details.join(" "),
      arguments: [...Object.keys(propertiesOf(input)), ...choices].join(" "),
    });
  }
}
