import type { ToolDef } from "../protocol/wire.js";
import type { LiveSet, ToolsByName } from "./live-set.js";
import { definitionOf, descriptionOf, type ListedTool } from "./resolve.js";
import type { Switches } from "./switches.js";

const POLL_MS = 500;

/** Keeps the host told of what the model should see: tools that come and go, are switched, or change their description. */
export class Publisher {
  readonly #set: LiveSet;
  readonly #switches: Switches;
  readonly #poll: NodeJS.Timeout;
  /** As it was last sent. */
  #state: string;
  #accepted: { tools: ToolsByName; advertised: Set<ListedTool>; state: string };

  constructor(set: LiveSet, switches: Switches, publish: (tools: ToolDef[]) => Promise<void>) {
    this.#set = set;
    this.#switches = switches;
    this.#state = this.#stateNow();
    const advertised = switches.advertised(set.current.values());
    this.#accepted = { tools: set.current, advertised: new Set(advertised), state: this.#state };
    settleDescriptions(advertised, advertised.map(definitionOf), true);
    set.publish = (tools) => this.#propose(tools, publish);
    this.#poll = setInterval(() => {
      if (this.#stateNow() !== this.#state) void set.change([], []);
    }, POLL_MS).unref();
  }

  stop(): void {
    clearInterval(this.#poll);
    this.#set.publish = undefined;
  }

  async #propose(tools: ToolsByName, publish: (tools: ToolDef[]) => Promise<void>): Promise<void> {
    const state = this.#stateNow();
    this.#state = state;
    const advertised = this.#switches.advertised(tools.values());
    const definitions = advertised.map(definitionOf);
    try {
      await publish(definitions);
      this.#accepted = { tools, advertised: new Set(advertised), state };
      settleDescriptions(advertised, definitions, true);
    } catch (error) {
      const accepted = this.#accepted;
      const arrivals = advertised.filter((tool) => !accepted.advertised.has(tool));
      // Where an added tool may be the cause, the next poll sends the other changes again, without it.
      if (arrivals.some((tool) => accepted.tools.get(tool.name) !== tool)) this.#state = accepted.state;
      else if (arrivals.length === 0) settleDescriptions(advertised, definitions, false);
      else for (const tool of arrivals) this.#switches.keepOff(tool);
      throw error;
    }
  }

  /** A text that differs whenever a tool has been switched or has a new description, or the owner has changed a rule. */
  #stateNow(): string {
    const parts: unknown[] = [this.#switches.ownerRules.current()];
    for (const tool of this.#set.current.values()) {
      if (tool.search || (!tool.options.enabled && typeof tool.description === "string")) continue;
      parts.push(this.#switches.isOn(tool) && (typeof tool.description === "string" || descriptionOf(tool)));
    }
    return JSON.stringify(parts);
  }
}

function settleDescriptions(tools: ListedTool[], sent: ToolDef[], isAccepted: boolean): void {
  for (const [index, { description }] of tools.entries()) {
    if (typeof description !== "string") description.settle(sent[index]?.description ?? "", isAccepted);
  }
}
