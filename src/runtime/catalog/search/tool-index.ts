import MiniSearch from "minisearch";
import { stemmer } from "stemmer";
import { propertiesOf } from "../../schema/walk.js";
import { wordsOf } from "../../util/text.js";
import { descriptionOf, type ListedTool } from "../resolve.js";

const RESULTS = 5;
const QUERY_WORDS = 50;

/** Ranks tools by the words of their names, descriptions and arguments. */
export class ToolIndex {
  readonly #prefix: string;
  readonly #descriptions = new Map<string, string>();
  readonly #index = new MiniSearch({
    idField: "id",
    fields: ["name", "summary", "details", "arguments"],
    tokenize: wordsOf,
    processTerm: stemmer,
    searchOptions: { boost: { name: 2, summary: 3 } },
  });

  constructor(search: string) {
    this.#prefix = `${search}_`;
  }

  /** The best of `tools`, best first. */
  find(query: string, tools: ListedTool[]): ListedTool[] {
    for (const tool of tools) this.#update(tool);
    const byName = new Map(tools.map((tool) => [tool.name, tool]));
    const found = this.#index.search(wordsOf(query).slice(0, QUERY_WORDS).join(" ")).map(({ id }) => id);
    const names = new Set([query.trim(), this.#prefix + query.trim(), ...found]);
    return [...names].flatMap((name) => byName.get(name) ?? []).slice(0, RESULTS);
  }

  /** A description may be computed, and so may have changed. */
  #update(tool: ListedTool): void {
    const { name, hints, parameters } = tool;
    const description = descriptionOf(tool);
    if (this.#descriptions.get(name) === description) return;
    if (this.#descriptions.has(name)) this.#index.discard(name);
    this.#descriptions.set(name, description);
    const [summary, ...details] = description.split(/\n|(?<=\.) /);
    this.#index.add({
      id: name,
      name: name.startsWith(this.#prefix) ? name.slice(this.#prefix.length) : name,
      summary: hints.title && hints.title !== summary ? `${hints.title} ${summary}` : summary,
      details: details.join(" "),
      arguments: Object.keys(propertiesOf(parameters)).join(" "),
    });
  }
}
