import type { ToolError } from "../protocol/errors.js";
import type { Caller, JsonSchema, Registration } from "../protocol/wire.js";

/** How a call ended. `text` is what a model was given. */
export type Outcome = { value: unknown; text?: string } | { error: ToolError };

/** A request's headers, or its `_meta` in MCP. Anything may be in it. */
export type Carrier = Readonly<Record<string, unknown>>;

/** A conversation, and the turn of it that may have made a call. */
export interface Found {
  id: string;
  channel: string;
  /** The place among the conversation's messages of the one that began the turn. */
  turnAt: number;
  /** The start of that message. */
  opening: string;
  /** That message forwards or quotes another. */
  relays?: boolean;
}

/**
 * Gives the turns that may have made a call, or `undefined` when any may have. With `findsOut`, the call becomes a task
 * if that is the only way to tell several apart.
 */
export type FindCallers = (findsOut: boolean) => Promise<Found[] | undefined>;

/** What a subscriber can know about a call. */
export interface CallInfo {
  /** Counts up from 1 in each process. */
  readonly id: number;
  /** The call in this process that made this one. */
  readonly parent: CallInfo | undefined;
  /** The path of the call in another process that made this one, where that is known. */
  readonly remoteParent: string | undefined;
  /** The headers or the `_meta` of the request that made the call. They may name a trace for it to continue. */
  readonly carrier: Carrier | undefined;
  /** The tool's name. */
  readonly name: string;
  /** The name, made fit for a message: a caller may ask for a tool of any name. */
  readonly label: string;
  readonly caller: Caller;
  /** As the caller sent them. */
  readonly args: unknown;
  /** In milliseconds since the process began. */
  readonly startedAt: number;
  /** The same moment in milliseconds since 1970. The two clocks part, so neither gives the other. */
  readonly startDate: number;
  /** How long it may keep the event loop blocked, in milliseconds. */
  readonly timeLimit: number;
  readonly outcome: Outcome | undefined;
  /** Set where the conversations that are in a turn now do not tell: for a task, and for a call from another extension. */
  readonly findCallers: FindCallers | undefined;
  /** Only for a call from the host. It resolves when the host has been answered. */
  readonly becomeTask: (() => Promise<void>) | undefined;
  /** How many questions of its own, or of the calls that it has made, the person has yet to answer. */
  openQuestions: number;
  /** The paths of the binary results that it, or a call that it has made, has saved. */
  savedFiles: Set<string> | undefined;
}

/** One change that made an argument fit its schema. */
export interface Repair {
  /**
   * A key was `dropped` as unknown, `renamed` from another spelling, or `unwrapped` from around the arguments. JSON text
   * was `parsed`. A `null` was `omitted`, and "" `emptied`, as if absent. One value was `listed` as the only item, or
   * `respelled` as the choice, boolean or date that it stood for. An `unlisted` key went on to an API as it was.
   */
  kind: "dropped" | "renamed" | "unwrapped" | "parsed" | "omitted" | "emptied" | "listed" | "respelled" | "unlisted";
  path: (string | number)[];
  /** The schema of the object that held a dropped key. */
  within?: JsonSchema;
  /** How a renamed key was spelled. */
  from?: string;
}

export interface Progress {
  done: number;
  total?: number;
  /** With secrets hidden. */
  message?: string;
}

export type LogLevel = "debug" | "info" | "warn" | "error";

export interface LogLine {
  level: LogLevel;
  /** With secrets hidden. */
  text: string;
  /** The call whose code wrote it, or that it is about. */
  call: CallInfo | undefined;
  /** The line is ours, and puts into words what other events say of the call. */
  isAboutCall?: boolean;
}

/** A task as it is shown. */
export interface TaskInfo {
  /** The id by which the model knows it. */
  id: string;
  /** The name of the tool that was called. */
  tool: string;
  /** When the call began, in milliseconds since 1970. */
  startedAt: number;
  /**
   * Before its tool has run, a task may wait for `approval` or for the `lock`, and a kill leaves it `dropped`. Later it is
   * `running` or waits for an `answer`, and a kill leaves it `interrupted`.
   */
  state: "approval" | "lock" | "running" | "answer" | "done" | "failed" | "cancelled" | "interrupted" | "dropped";
  /** What it last gave `context.progress`. */
  progress?: Progress;
  /** Once it is `done` or has `failed`: the result or the error, as the model gets it. */
  text?: string;
}

/** What `agent.wake` was given, with secrets hidden. */
export interface EventInfo {
  /** What the agent is asked to do. */
  text: string;
  /** The data from outside, as JSON. */
  data?: unknown;
  /** Events with one key run once. */
  key?: string;
  /** Whether the agent may say nothing. */
  quiet?: boolean;
  /** The conversation that was named, or else the one that made the call, if that is known. */
  conversation?: string;
}

/** Work that is no call of this extension's own tools. */
export interface Job {
  /** A call that is `sent` to another extension, a run of a `schedule`, or a `sign-in`. */
  kind: "sent" | "schedule" | "sign-in";
  /** The tool, the schedule or the service. */
  name: string;
  /** The arguments, the pattern, or the address to open. */
  input: unknown;
  path: string;
}

interface ProviderRequest {
  method: "chat" | "chatStructured" | "embed" | "transcribe";
  body: unknown;
  milliseconds: number;
  /** What it failed with, if it did. */
  error?: unknown;
}

/** All that a rule may know a tool by. */
export interface ToolNames {
  name: string;
  /** The name of the search that it is behind. */
  search?: string;
  /** The name of its MCP server or API, and what that calls the tool. */
  source?: { name: string; tool: string };
  /** For a `_search` or `_call` tool: the name of its search. */
  offers?: string;
}

/** What becomes of a call, and what decided that. A call on which nobody has an opinion runs, and has no `cause`. */
export interface Verdict {
  permission: "allow" | "ask" | "deny";
  cause?: "owner" | "list" | "tool" | "mode" | "destructive";
}

/**
 * A tool, also one that is behind a search or denied, with the verdict on a model's call before the owner has a say.
 * Installs store it, so it may only grow.
 */
export interface ToolAccess extends ToolNames, Verdict {
  /** Set where a function of the arguments can make the verdict stricter. */
  atWorst?: Verdict["permission"];
  /** The author's `approve` function is asked in place of a person. */
  hasApprover?: boolean;
}

/** What a list of the tools does not show. Installs store it, so it may only grow. */
export interface ToolGaps {
  /** False while an MCP server has not listed its tools. */
  isWhole: boolean;
  /** What to say of each of the author's `ask` and `deny` rules that can match no tool. */
  uselessRules: string[];
}

/**
 * The source needs a `login`, its program runs but fails the `handshake` or has kept `silence` so far, or its tools are
 * left out for their `size`.
 */
export type SourceFailure = "login" | "handshake" | "silence" | "size";

/** What can fail while its extension goes on running. Installs store these words, so they may only grow. */
export type Part = "provider" | "server" | "size" | "registration" | "channel" | "users" | "schedule";

/** All that happens in an extension. Whatever shows or records it subscribes to these, and parses no text. */
export interface Events {
  "call-began": [call: CallInfo];
  /** `repairs` holds the first few of `count`. */
  "call-repaired": [call: CallInfo, repairs: Repair[], count: number];
  /** The rules, and the person if they were asked, let it run with these arguments. */
  "call-permitted": [call: CallInfo, args: unknown, isApproved: boolean];
  "call-waited": [call: CallInfo, waitedFor: "lock" | "approval", milliseconds: number];
  "call-ended": [call: CallInfo, outcome: Outcome];
  /** The tool's function was told to stop, and nothing waits for it any more. `run` settles as it does. */
  "call-abandoned": [call: CallInfo, run: Promise<unknown>, reason: ToolError];
  "job-began": [job: Job, ended: Promise<unknown>];
  /** Binary content of a result was saved, for a caller that takes only text. */
  "file-saved": [call: CallInfo, path: string, type: string];
  /** The tool works, but probably not as its author means it to. */
  "tool-warning": [tool: string, problem: string];
  /** A tool has said how far it is. */
  progress: [call: CallInfo, progress: Progress];
  /** A call's own code has used the log, at any level. */
  "call-logged": [call: CallInfo, level: LogLevel, text: () => string];
  /** A task has begun, changed or ended. `call` is the path of its call, if that is of this process. */
  task: [task: TaskInfo, call?: string];
  /** An event is on the disk, and waits to be handed to a chat channel. */
  "event-stored": [event: EventInfo];
  "provider-request": [request: ProviderRequest];
  /** A source of tools, such as an MCP server, did not start or has stopped. */
  "source-failed": [source: string, message: string, cause?: SourceFailure];
  /** A part of the extension has failed or, with no `failure`, has worked. */
  health: [part: Part, name: string, failure?: string];
  /** Tools were made from these files, or could not be, so a change to one calls for a reload. */
  "files-read": [paths: string[]];
  /** The host has taken the registration, at the start or after a change of the tools. */
  registered: [registration: Registration];
  /** All the tools, at the start and after each change. */
  "tools-known": [tools: ToolAccess[], gaps: ToolGaps];
  /** Tools from elsewhere have arrived, or have been waited for long enough. */
  settled: [];
  /** The channel has `started`, its `run` has `returned`, or it was told to stop and has `stopped`. */
  channel: [state: "started" | "returned" | "stopped"];
  /** Another process that ran this extension on the same state folder has ended. */
  "copy-ended": [];
  /** The process is about to end because of a fault. The reason has its secrets hidden. */
  fatal: [reason: string];
  log: [line: LogLine];
}
