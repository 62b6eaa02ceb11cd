import type { Result } from "../call/call.js";
import { Call, type CallRequest } from "../call/call.js";
import { dispatch } from "../call/dispatch.js";
import { Lock } from "../call/lock.js";
import { accessOf } from "../call/rules.js";
import type { Policy, Target, ToolLookup } from "../call/tool.js";
import type { CallHandler } from "../call/tool-run.js";
import type { Approve, Middleware, ToolSurface } from "../call/types.js";
import type { ToolAccess, ToolNames } from "../extension/events.js";
import type { Extension } from "../extension/extension.js";
import { SetupError, ToolError } from "../protocol/errors.js";
import { APPROVAL_TIMEOUT_MS } from "../protocol/limits.js";
import { byName } from "../protocol/names.js";
import type { ToolDef } from "../protocol/wire.js";
import { didYouMean } from "../util/nearest.js";
import { describeThrown } from "../util/thrown.js";
import { CATALOG, type Collection, collectTools, type InnerSet } from "./collect.js";
import type { Budget, Definition } from "./definition.js";
import { withInstructions } from "./instructions.js";
import { addListing } from "./listing.js";
import { LiveSet } from "./live-set.js";
import { Publisher } from "./publisher.js";
import { definitionOf, type ListedTool, resolveTool, surfaceOf } from "./resolve.js";
import { targetOf, withSearchTools } from "./search/tools.js";
import { Switches } from "./switches.js";

/** The options of `toolset()`. */
export interface ToolsetOptions extends Budget {
  /** Functions that wrap every call. The first is the outermost. */
  middleware?: readonly Middleware[];
  /** Decides each call that needs approval, in place of asking the user. The call runs only if this gives `true`. */
  approve?: Approve;
  /** How long to wait for approval, in milliseconds. Default: 30 minutes. */
  approveTimeout?: number;
}

let lastId = 0;

/** A tool set as the runtime drives it. The `Toolset` that authors see is a view of one. */
export class Catalog implements ToolLookup, InnerSet {
  readonly id = ++lastId;
  readonly extension: Extension;
  /** The set was made for a tool that no set lists, and counts only until one does. */
  readonly isImplicit: boolean;
  readonly policy: Policy;
  /** Whether the author holds a way to add tools later. */
  canGrow = false;
  readonly #budget: Budget;
  /** What the set was made from, for as long as another set could take that over. */
  #given: unknown[] | undefined;
  #isHandedOver = false;
  readonly #set: LiveSet;
  readonly #sources: Collection["sources"] = [];
  readonly #switches: Switches;
  #opened: Promise<unknown> | undefined;
  #publisher: Publisher | undefined;

  constructor(
    extension: Extension,
    { middleware = [], approve, approveTimeout = APPROVAL_TIMEOUT_MS, search, maxResult }: ToolsetOptions = {},
    { isImplicit = false } = {},
  ) {
    this.extension = extension;
    this.#set = new LiveSet(extension.log);
    this.#switches = new Switches(extension);
    this.isImplicit = isImplicit;
    this.#budget = { ...(search && { search }), ...(maxResult && { maxResult }) };
    if ((search || maxResult) && middleware.length === 0 && !approve) this.#given = [];
    this.policy = { middleware, approver: { approve, timeout: approveTimeout }, lock: new Lock() };
  }

  /** The catalog behind a `toolset()`, or a new one for any other arrangement of tools. */
  static of(extension: Extension, tools: unknown): Catalog {
    const existing = (tools as { [CATALOG]?: Catalog } | undefined)?.[CATALOG];
    if (existing) return existing;
    const catalog = new Catalog(extension);
    void catalog.add(tools);
    return catalog;
  }

  add(given: unknown): Promise<void> {
    const { tools, sources } = collectTools(this.extension, given, this.#budget);
    const changed = this.#change([], tools);
    this.#given?.push(given);
    this.#sources.push(...sources);
    this.canGrow ||= sources.length > 0;
    if (!this.#opened || sources.length === 0) return changed;
    return Promise.all([changed, ...sources.map((source) => this.#openSource(source))]).then(() => {});
  }

  remove(matches: (tool: ListedTool) => boolean, label: string): Promise<void> {
    const tools = [...this.#set.current.values()].filter(matches);
    this.#given = undefined;
    if (tools.length > 0) return this.#change(tools, []);
    throw new SetupError(`cannot remove ${label}: it is not in the tool set.${didYouMean(label, this.allNames())}`);
  }

  handOver(): { tools: unknown; budget: Budget } | undefined {
    if (!this.#given || this.#opened) return undefined;
    this.#isHandedOver = true;
    this.#sources.length = 0;
    return { tools: this.#given, budget: this.#budget };
  }

  prepare(): Promise<unknown> {
    return Promise.all(this.#sources.map(({ source }) => source.prepare?.()));
  }

  /** Starts the tool sources. Resolves when each has given its tools or failed to. */
  open(): Promise<unknown> {
    this.#opened ??= Promise.all(this.#sources.map((source) => this.#openSource(source)));
    return this.#opened;
  }

  async close(): Promise<void> {
    await Promise.all(this.#sources.map(({ source }) => source.close()));
  }

  /** From now on, every change to what the model should see goes to `publish`, whose refusal undoes it. */
  publishTo(publish: (tools: ToolDef[]) => Promise<void>): void {
    this.#publisher = new Publisher(this.#set, this.#switches, (tools) => publish(this.withInstructions(tools)));
  }

  stopPublishing(): void {
    this.#publisher?.stop();
  }

  get isEmpty(): boolean {
    return this.#set.current.size === 0 && this.#sources.length === 0;
  }

  /** A tool that is disabled or behind a search counts. */
  has(name: string, definition?: Definition): boolean {
    const tool = this.#set.current.get(name);
    return tool !== undefined && (!definition || tool.options === definition);
  }

  /** Gives a disabled tool too. */
  get(name: string): ListedTool | undefined {
    return this.#set.current.get(name);
  }

  allNames(): string[] {
    return [...this.#set.current.keys()];
  }

  /** Of every tool that a rule could be about, also those that a source leaves out. `isWhole` when no source may have more. */
  known(): { tools: ToolNames[]; isWhole: boolean } {
    const listed = [...this.#set.current.values()].map(({ name, search, options }) => ({
      name,
      search,
      source: options.source,
    }));
    const sourced = this.#sources.map(({ source }) => source.namesOfAll?.());
    return { tools: [...listed, ...sourced.flatMap((tools) => tools ?? [])], isWhole: !sourced.includes(undefined) };
  }

  access(): ToolAccess[] {
    const approver = this.policy.approver.approve && { hasApprover: true };
    return [...this.#set.current.values()].map(({ rules, options }) => ({ ...accessOf(rules, options), ...approver }));
  }

  definitions(): ToolDef[] {
    return this.withInstructions(this.advertised().map(definitionOf));
  }

  /** `offered` describes the advertised tools. */
  withInstructions<Tool extends { name: string; description?: string }>(offered: Tool[]): Tool[] {
    const instructed = [...this.#set.current.values()].filter(({ options }) => options.service?.instructions);
    return withInstructions(this.extension, offered, this.#switches.usable(instructed));
  }

  /** For code, which also calls the tools that are behind a search. */
  surface(only?: string): ToolSurface[] {
    const tools = this.usable().filter(({ name }) => !only || name === only);
    return tools.sort(byName).map((tool) => surfaceOf(this.extension, tool));
  }

  sourceOf(name: string): Definition["source"] {
    return this.#set.current.get(name)?.options.source;
  }

  targetOf(name: string, args: unknown): Target | undefined {
    return targetOf(this.#set.current, name, args);
  }

  advertised(): ListedTool[] {
    return this.#switches.advertised(this.#set.current.values());
  }

  find(name: string): ListedTool {
    const tool = this.#set.current.get(name);
    if (tool && this.#switches.isOn(tool)) return tool;
    if (tool) throw new ToolError(`${name} is disabled at present`, { kind: "unavailable" });
    const others = this.advertised().map((other) => other.name);
    const hint = didYouMean(name, others);
    throw new ToolError(`unknown tool: ${name.slice(0, 100)}${hint && `.${hint}`}`, { kind: "not_found" });
  }

  /** A call by a model, which gets text. */
  answer(name: string, args: unknown, request: CallRequest): Promise<Result> {
    return dispatch(new Call(this, name, args, { ...request, wantsText: true }));
  }

  /** A call by code, which gets the value and the streams. */
  handler(name: string): CallHandler {
    return async (args, request) => {
      if (this.#isHandedOver)
        throw new ToolError(
          "this toolset is inside another, whose guards a call must pass. Call through the outer one.",
        );
      if (!this.has(name)) await request.cancellation.race(this.open());
      return (await dispatch(new Call(this, name, args, request))).value;
    };
  }

  /** The tools that can be called, whether they are advertised or are behind a search. */
  usable(): ListedTool[] {
    return this.#switches.usable(this.#set.current.values());
  }

  #change(remove: ListedTool[], add: ListedTool[]): Promise<void> {
    if (this.#isHandedOver)
      throw new SetupError(
        "this toolset is inside another, so it cannot change. Add to the outer one, or remove from that.",
      );
    const changed = this.#set.change(
      ...withSearchTools(this.extension, this.#set.current, [remove, add], () => this.usable()),
    );
    for (const { options, name } of add) addListing(options, { catalog: this, name });
    return changed;
  }

  #openSource({ source, groups, budget }: Collection["sources"][number]): Promise<void> {
    return source.open(async (old, fresh) => {
      const leaving = new Set(old);
      const remove = [...this.#set.current.values()].filter(({ options }) => leaving.has(options));
      const taken = new Set(this.allNames());
      for (const { name } of remove) taken.delete(name);
      // A source's tools are not the author's to correct, so one that cannot be used is left out and the rest stay.
      const add = fresh.flatMap((definition) => {
        try {
          const tool = resolveTool(this.extension, definition, { groups, budget });
          if (taken.has(tool.name)) throw new Error(`another tool is named "${tool.name}"`);
          taken.add(tool.name);
          return [tool];
        } catch (error) {
          this.extension.log.warn(`left out ${definition.name}: ${describeThrown(error)}`);
          return [];
        }
      });
      await this.#change(remove, add);
    });
  }
}
