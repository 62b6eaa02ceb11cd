import type { ProviderNotes } from "../../core/protocol/model.js";
import type { JsonSchema, ProviderDef } from "../../core/protocol/wire.js";
import type { Ending, Failure, RepairReport, ScheduleReport, UnlistedTool } from "../dev/reports.js";

// What the inspector's server and its page say to each other. They ship together, so this is free to change.

/** The server says something at least this often, so that a page can tell when it has been suspended. */
export const PULSE_MS = 1000;

/** Of an extension's output. */
export const LINES_KEPT = 1000;

/** One line of the timeline. Its texts are only the start of long ones. */
export interface Step {
  id: string;
  parent?: string;
  kind: "turn" | "model" | "call" | "question" | "task" | "event" | "schedule" | "sign-in" | "crash";
  /** The conversation, the model, the tool, the kind of message, the task's id, the schedule or the service. */
  name: string;
  /** The turn's channel, or the extension. */
  source?: string;
  /** When its extension ends under it, a call has `crashed` and a task is `interrupted`. Only the page sets `unknown`, when it has lost its server. */
  status:
    | "running"
    | "waiting"
    | "done"
    | "failed"
    | "cancelled"
    | "never began"
    | "crashed"
    | "interrupted"
    | "unknown";
  /** For a call that has ended before its tool's code: what became of that. */
  afterwards?: "running" | "returned" | "failed" | "unknown";
  /** The message, the arguments or the question. */
  input: string;
  /** The reply, the result, the answer or the error. */
  output?: string;
  /** The text that a model sent beside its calls. */
  said?: string;
  /** In milliseconds since 1970. */
  startedAt: number;
  endedAt?: number;
  /** The step was started in the inspector. */
  isOwn?: boolean;
  /** For a turn that an event began: the extension that woke the agent. */
  wokenBy?: string;
  /** For an event: the turn that it began. */
  turn?: string;
  repairs?: "repaired" | "dropped";
  /** The model did not get all of the request. */
  isTrimmed?: boolean;
  progress?: { done: number; total?: number; message?: string };
  choices?: string[];
  /** `isGiven` marks the files that came with the input. The others belong to the output. */
  files?: { name: string; isImage: boolean; isGiven?: boolean }[];
  /** Counts the changes to the step and its details. */
  revision: number;
}

interface StepFile {
  name: string;
  path: string;
  type: string;
  isGiven?: boolean;
}

/** All that is known of a step, with its texts whole. */
export interface Details extends Partial<ProviderNotes> {
  input: string;
  output?: string;
  said?: string;
  /** The input was too large for a model to send, so only its start was kept. */
  isCut?: boolean;
  /** Where the input wraps them: the arguments of a tool behind a search, or a message without its notes and files. */
  ownInput?: string;
  /** The tool that the model named, where that is a search's `_call`. */
  via?: string;
  /** How the tool's own code stands. It is `cut off` when its process ends, and unset where its extension reports nothing. */
  run?: "running" | "abandoned" | "returned" | "ended" | "cut off";
  /** How the tool's code ended, after its call had. */
  lateEnding?: Ending & { at: number };
  /** A model can reach its tool now, so it can be run again. */
  isOffered?: boolean;
  repairs?: RepairReport[];
  repairCount?: number;
  permission?: "allowed" | "approved" | "denied";
  /** The arguments after repairs, defaults and middleware. */
  ranWith?: string;
  waits?: { waitedFor: string; milliseconds: number }[];
  logs?: { at: number; level: string; text: string }[];
  files?: StepFile[];
  /** Why a call failed. */
  cause?: Failure["kind"];
}

export interface Upload {
  name: string;
  type: string;
  base64: string;
}

export interface SavedTest {
  /** The recording's path from the working directory. */
  file: string;
  /** The command that replays it. */
  command: string;
  /** Sentences about what it leaves out. */
  omissions: string[];
}

export interface SettingView {
  name: string;
  description?: string;
  /** Unset for a secret. */
  value?: string;
  source: "environment" | ".env" | "default" | "unset";
  isMissing: boolean;
}

export interface ExtensionView {
  name: string;
  /** `joined` is one that `golem dev` did not start, such as a Python extension. */
  state: "starting" | "running" | "broken" | "crashed" | "joined";
  /** The extension's tools can be called, though maybe those of the last good version. */
  isServing: boolean;
  /** Why it is broken or has crashed. */
  problem?: string;
  /** The problem is a crash, and no failed start. */
  hasCrashed?: boolean;
  /** Why an API or an MCP server gives it no tools. */
  sourceProblems: string[];
  /** The step of its latest crash. */
  lastCrash?: string;
  folder?: string;
  address?: string;
  toolCount: number;
  providers: ProviderDef[];
  channels: string[];
  schedules: ScheduleReport[];
  /** Those of the version that serves, or else of the last one that was tried. */
  settings: SettingView[];
  /** How many lines it has printed. */
  printed: number;
}

/** The lines of an extension's output that a page lacks. `end` is the number of the line that will come next. */
export interface Output {
  lines: string[];
  end: number;
}

export interface Session {
  /** As given with `--model`. */
  model?: string;
  extensions: ExtensionView[];
  /** Counts the changes of the tools. */
  toolsRevision: number;
}

export interface ToolSummary extends UnlistedTool {
  extension: string;
  hasWarnings: boolean;
}

export interface ToolView extends ToolSummary {
  parameters: JsonSchema;
  tokens: number;
  warnings: string[];
}

export interface ToolList {
  tools: ToolSummary[];
  /** What the tools that the model is offered add to each request. */
  tokens: number;
  /** About all of them together. */
  warning?: string;
}

/** One message of the feed. The first of a connection has `isFirst`, and all that there is. */
export interface Update {
  isFirst?: boolean;
  session?: Session;
  steps: Step[];
  forgotten: string[];
  /** Whether any step has been forgotten so far. */
  isPartial: boolean;
}
