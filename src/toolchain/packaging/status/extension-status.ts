import type { TaskInfo } from "../../../core/extension/events.js";
import type { Capabilities } from "../../../core/protocol/wire.js";
import { estimateTokens } from "../tokens.js";

/** Something that will not work, or does not. */
export interface Problem {
  problem: string;
  fix: string;
}

/** One folder of `~/.golem/extensions`. What cannot be known is `null`. */
export interface ExtensionStatus {
  name: string;
  kind: "node" | "python";
  version: string | null;
  bytes: number;
  running: boolean | null;
  pid: number | null;
  /** The host has taken the running process's registration. */
  registered: boolean | null;
  /** The running process is of the version before, which has yet to exit. */
  upgrading: boolean | null;
  tools: { name: string; tokens: number }[] | null;
  /** A route is `chat`, `structured` or `embed`. */
  providers: { id: string; routes: string[] | null }[] | null;
  channels: string[] | null;
  /** Those that have not ended, and those whose end the agent has yet to learn. */
  tasks: Omit<TaskInfo, "text">[] | null;
  /** How many events no chat channel has taken yet. */
  waitingEvents: number | null;
  missingSettings: string[] | null;
  lastFailure: { time: string; reason: string } | null;
  crashLoop: boolean | null;
}

/** What an extension gives the host, which is all that a conflict depends on. */
export type Offer = Pick<ExtensionStatus, "name" | "tools" | "providers" | "channels">;

/** What was found out about one extension, and what is wrong with it alone. */
export interface ExtensionReport {
  status: Partial<ExtensionStatus>;
  problems: Problem[];
  /** Why its latest run failed, if that still stands. */
  failure?: Problem;
  /** The host that is running has started it before. */
  isKnownToHost?: boolean;
  /** One of its problems already says why it may not be running. */
  cannotRun?: boolean;
}

/** A report with all of the status but the size, which takes a walk through every file. */
export interface Inspected extends ExtensionReport {
  status: Omit<ExtensionStatus, "bytes">;
}

export const UNKNOWN = {
  version: null,
  running: null,
  pid: null,
  registered: null,
  upgrading: null,
  tools: null,
  providers: null,
  channels: null,
  tasks: null,
  waitingEvents: null,
  missingSettings: null,
  lastFailure: null,
  crashLoop: null,
} satisfies Partial<ExtensionStatus>;

export function offersIn({ tools = [], providers = [], channels = [] }: Capabilities): Partial<ExtensionStatus> {
  return {
    tools: tools.map((tool) => ({ name: tool.name, tokens: estimateTokens(tool) })),
    providers: providers.map(({ id, ...flags }) => ({
      id,
      routes: Object.entries(flags).flatMap(([route, isOffered]) => (isOffered ? [route] : [])),
    })),
    channels: channels.map(({ id }) => id),
  };
}
