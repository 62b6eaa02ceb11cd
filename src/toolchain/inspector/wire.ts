import type { Failure, RepairReport } from "../../core/protocol/reports.js";
import type { ProviderDef, ToolDef } from "../../core/protocol/wire.js";

// What the inspector's server and its page say to each other. They ship together, so this is free to change.

/** One line of the timeline. Its texts are only the start of long ones. */
export interface Step {
  id: string;
  parent?: string;
  kind: "turn" | "model" | "call" | "question";
  /** The conversation, the model, the tool, or the kind of message. */
  name: string;
  /** The turn's channel, or the extension of a call or a question. */
  source?: string;
  status: "running" | "waiting" | "done" | "failed" | "cancelled";
  /** The message, the arguments or the question. */
  input: string;
  /** The reply, the result, the answer or the error. */
  output?: string;
  /** In milliseconds since 1970. */
  startedAt: number;
  endedAt?: number;
  /** The step was started in the inspector, and so can be cancelled there. */
  isOwn?: boolean;
  repairs?: "repaired" | "dropped";
  progress?: { done: number; total?: number; message?: string };
  choices?: string[];
  /** The files of its result, its message or its reply. */
  files?: { name: string; isImage: boolean }[];
  /** Counts the changes to the step and its details. */
  revision: number;
}

interface StepFile {
  name: string;
  path: string;
  type: string;
}

/** All that is known of a step, with its texts whole. */
export interface Details {
  input: string;
  output?: string;
  /** The tool that the model named, where that is a search's `_call`. */
  via?: string;
  /** The extension has told of the call. One that is written in Python does not. */
  isReported?: boolean;
  /** The model is offered its tool now, so it can be run again. */
  isOffered?: boolean;
  repairs?: RepairReport[];
  repairCount?: number;
  permission?: "allowed" | "approved" | "denied";
  /** The arguments after repairs, defaults and middleware. */
  ranWith?: string;
  waits?: { waitedFor: string; milliseconds: number }[];
  logs?: { at: number; level: string; text: string }[];
  files?: StepFile[];
  failure?: Failure;
}

export interface SavedTest {
  /** The recording's path from the working directory. */
  file: string;
  /** The command that replays it. */
  command: string;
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
  folder?: string;
  address?: string;
  toolCount: number;
  providers: ProviderDef[];
  channels: string[];
  settings: SettingView[];
  /** How many lines it has printed. */
  printed: number;
}

export interface Session {
  /** As given with `--model`. */
  model?: string;
  extensions: ExtensionView[];
  /** Counts the changes of the tools. */
  toolsRevision: number;
}

export interface ToolView extends ToolDef {
  extension: string;
  tokens: number;
  warnings: string[];
}

export interface ToolList {
  tools: ToolView[];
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
