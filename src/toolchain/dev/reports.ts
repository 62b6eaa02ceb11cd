import type { ToolErrorKind } from "../../core/protocol/errors.js";

// What an extension tells the inspector. Arguments are whole and keep their secrets, since they may be sent again. Any
// other text has its secrets hidden, and a long one is cut.

export interface RepairReport {
  isDropped: boolean;
  text: string;
}

export interface Failure {
  kind: ToolErrorKind;
  message: string;
  /** For what was thrown in the author's code. */
  stack?: string;
}

export interface Ending {
  result?: string;
  failure?: Failure;
}

/** Something that happened to a call or a job. */
export type CallNews =
  /** `isCut` is for arguments that no model could send. `within` is the path of the schedule's run that it stems from. */
  | {
      event: "began";
      kind: "call" | "schedule" | "sign-in";
      name: string;
      args: string;
      isCut?: boolean;
      within?: string;
    }
  /** `repairs` holds the first few of `count`. */
  | { event: "repaired"; repairs: RepairReport[]; count: number }
  | { event: "permitted"; args: string; isApproved: boolean }
  | { event: "waited"; waitedFor: "lock" | "approval"; milliseconds: number }
  | { event: "progress"; done: number; total?: number; message?: string }
  | { event: "log"; level: string; text: string }
  | { event: "file"; path: string; type: string }
  /** With `goesOn`, the tool's function has not ended with its call, and `stopped` follows. */
  | ({ event: "ended"; goesOn?: boolean } & Ending)
  /** It has no ending if the function stopped as it was told to. */
  | { event: "stopped"; ending?: Ending };

/** `call` is the path of the call or the job, and `at` is in milliseconds since 1970. */
export type CallReport = CallNews & { call: string; at: number };

/** A tool that the host was not told of. */
export interface UnlistedTool {
  name: string;
  description: string;
  /** What its API or MCP server calls it. */
  id?: string;
  /** The name of the search through which a model reaches it. */
  search?: string;
  /** Why no model can reach it. */
  obstacle?: "off" | "size";
}

export interface ScheduleReport {
  name: string;
  cron: string;
  timeZone?: string;
  /** In milliseconds since 1970. */
  nextAt?: number;
}

export type Report =
  | CallReport
  /** `within` is the path of the call or the job that woke the agent. */
  | { event: "woke"; text: string; data?: unknown; key?: string; within?: string }
  | { event: "tool-warning"; tool: string; text: string }
  | { event: "unlisted-tools"; tools: UnlistedTool[] }
  /** With no `problem`, the source of tools works again. */
  | { event: "source"; name: string; problem?: string }
  | { event: "schedules"; schedules: ScheduleReport[] }
  /** A line of a standard output that goes straight to the terminal. */
  | { event: "printed"; line: string };
