import type { ToolErrorKind } from "./errors.js";
import type { Caller } from "./wire.js";

// What an extension tells the inspector of its events.
// Every text has its secrets hidden, and a long one is cut.

export interface RepairReport {
  isDropped: boolean;
  text: string;
}

export interface Failure {
  kind: ToolErrorKind;
  message: string;
  /** For a fault in the author's code. */
  stack?: string;
}

/** Something that happened to a call. `args` is JSON text. */
export type CallNews =
  | { event: "began"; name: string; args: string; origin: Caller["origin"] }
  /** `repairs` holds the first few of `count`. */
  | { event: "repaired"; repairs: RepairReport[]; count: number }
  | { event: "permitted"; args: string; isApproved: boolean }
  | { event: "waited"; waitedFor: "lock" | "approval"; milliseconds: number }
  | { event: "progress"; done: number; total?: number; message?: string }
  | { event: "log"; level: string; text: string }
  | { event: "file"; path: string; type: string }
  | { event: "ended"; result?: string; failure?: Failure };

/** `call` is the call's path, and `at` is in milliseconds since 1970. */
export type CallReport = CallNews & { call: string; at: number };

export type Report = CallReport | { event: "tool-warning"; tool: string; text: string };
