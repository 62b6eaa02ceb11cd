import MiniSearch from "minisearch";
import { isObject } from "../../protocol/json.js";
import { choicesOf, propertiesOf } from "../../schema/walk.js";
import { descriptionOf, type ListedTool } from "../resolve.js";
import { relatedTo, termsOf } from "./vocabulary.js";

const QUERY_TERMS = 30;
/** What a related word counts for, beside the query's own. */
const RELATED = 0.7;
/** For a word that no tool has, which may be misspelt or cut short. */
const LOOSELY = { fuzzy: 0.2, prefix: true };

interface Entry {
  tool: ListedTool;
  description: string;
  /** The terms of its name, and those of its title's and its description's first sentences. */
  name: string[];
  summary: string[];
}

/** Ranks tools by the words of their names, descriptions, groups and arguments. */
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

  /** Those of `tools` that match, best first. */
  rank(query: string, tools: ListedTool[]): ListedTool[] {
    const terms = distinctTermsOf(query).slice(0, QUERY_TERMS);
    const entries = tools.map((tool) => this.#entryOf(tool));
    const scores = new Map<string, number>();
    for (const term of terms) {
      for (const [name, score] of this.#scoresOf(term)) scores.set(name, (scores.get(name) ?? 0) + score);
    }
    const asked = new Set(terms.flatMap((term) => [term, ...relatedTo(term)]));
    const shareOf = (said: string[]): number => (said.filter((term) => asked.has(term)).length + 1) / (said.length + 1);
    const matches = entries.flatMap(({ tool, name, summary }) => {
      const score = scores.get(tool.name);
      if (score === undefined) return [];
      // Of two tools that match alike, the one whose name and summary say less besides comes first.
      const share = 0.25 * shareOf(name) + 0.75 * shareOf(summary.length > 0 ? summary : name);
      // Words that are common in descriptions score little, even where they are all that a tool's name says.
      const isNamed = terms.every((term) => [term, ...relatedTo(term)].some((word) => name.includes(word)));
      const naming = isNamed ? name.filter((term) => terms.includes(term)).length / name.length : 0;
      return { tool, score: score * Math.sqrt(share) * (1 + 2 * naming ** 2) };
    });
    return matches.sort((a, b) => b.score - a.score).map(({ tool }) => tool);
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
  #entryOf(tool: ListedTool): Entry {
    const { name, hints, input, options } = tool;
    const description = descriptionOf(tool);
    const known = this.#entries.get(name);
    if (known?.tool === tool && known.description === description) return known;
    if (known) this.#index.discard(name);
    const [first = "", ...details] = sentencesOf(description);
    const [title] = sentencesOf(hints.title || first);
    const summary = title === first ? first : `${title} ${first}`;
    const ownName = name.startsWith(this.#prefix) ? name.slice(this.#prefix.length) : name;
    const choices = Object.values(propertiesOf(input)).filter(isObject).flatMap(choicesOf);
    this.#index.add({
      id: name,
      name: ownName,
      summary,
      details: [...details, options.group].join(" "),
      arguments: [...Object.keys(propertiesOf(input)), ...choices].join(" "),
    });
    const entry = { tool, description, name: distinctTermsOf(ownName), summary: distinctTermsOf(summary) };
    this.#entries.set(name, entry);
    return entry;
  }
}

function sentencesOf(text: string): string[] {
  return text.split(/\n|(?<=\.) /);
}

function distinctTermsOf(text: string): string[] {
  return [...new Set(termsOf(text))];
}
