import { isDenied } from "../call/rules.js";
import type { Extension } from "../extension/extension.js";
import type { Logger } from "../extension/log.js";
import type { OwnerRules } from "../extension/owner-rules.js";
import { describeThrown } from "../util/thrown.js";
import type { ListedTool } from "./resolve.js";

/** Which tools are on, by their `enabled`, by the rules, and by what the host has said to it. */
export class Switches {
  readonly #warned = new WeakSet<ListedTool>();
  readonly #refused = new WeakSet<ListedTool>();
  readonly #log: Logger;
  readonly ownerRules: OwnerRules;

  constructor({ log, ownerRules }: Extension) {
    this.ownerRules = ownerRules;
    this.#log = log;
  }

  isOn(tool: ListedTool): boolean {
    if (this.#isEnabled(tool)) return !this.#refused.has(tool);
    this.#refused.delete(tool);
    return false;
  }

  /** The tools that the model is shown. */
  advertised(tools: Iterable<ListedTool>): ListedTool[] {
    return this.usable([...tools].filter(({ search }) => search === undefined));
  }

  /** The tools that can be called, whether they are shown or are behind a search. */
  usable(tools: Iterable<ListedTool>): ListedTool[] {
    const owners = this.ownerRules.current();
    return [...tools].filter((tool) => !isDenied(tool.rules, owners) && this.isOn(tool));
  }

  /** Left on, the tool would be in every later registration, and have that refused too. */
  keepOff(tool: ListedTool): void {
    this.#refused.add(tool);
    this.#log.warn(`${tool.name} stays disabled until its \`enabled\` turns false and true again.`);
  }

  #isEnabled(tool: ListedTool): boolean {
    const { enabled = true } = tool.options;
    try {
      const answer: unknown = typeof enabled === "function" ? enabled() : enabled;
      if (answer instanceof Promise) throw new Error("it returned a promise, and must answer at once");
      return Boolean(answer);
    } catch (error) {
      if (!this.#warned.has(tool))
        this.#log.warn(`${tool.name} is disabled: \`enabled\` failed: ${describeThrown(error)}`);
      this.#warned.add(tool);
      return false;
    }
  }
}
