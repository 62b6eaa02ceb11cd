import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { Extension } from "../extension/extension.js";
import type { Hints, JsonSchema } from "../protocol/wire.js";
import type { Lock } from "./lock.js";
import type { ToolRules } from "./rules.js";
import type { Approve, Arguments, Middleware, ToolContext, ToolOptions } from "./types.js";

/** A tool with its name and schemas settled: all that a call needs of it. */
export interface ResolvedTool {
  name: string;
  input: JsonSchema;
  library: StandardSchemaV1 | undefined;
  options: ToolOptions;
  timeout: number;
  isBackground: boolean;
  hints: Hints;
  maxResult: number | undefined;
  rules: ToolRules;
  invoke(args: Arguments, makeContext: () => ToolContext): unknown;
}

/** Who decides the calls that need approval, and how many milliseconds they have. */
interface Approver {
  approve: Approve | undefined;
  timeout: number;
}

/** What a tool set adds to each of its calls. */
export interface Policy {
  middleware: readonly Middleware[];
  approver: Approver;
  lock: Pick<Lock, "acquire" | "unlock">;
}

export interface Target {
  name: string;
  args: unknown;
}

/** Where a call finds its tool. */
export interface ToolLookup {
  readonly extension: Extension;
  readonly policy: Policy;
  /** Throws a `ToolError` for a tool that is unknown or disabled. */
  find(name: string): ResolvedTool;
  /** Left out where every name is that of a tool. */
  has?(name: string): boolean;
  /** The call that this one stands for, if it only names another. */
  targetOf?(name: string, args: unknown): Target | undefined;
}
