import { EventEmitter } from "node:events";
import type { PermissionRules } from "../../start/manifest/manifest.js";
import type { Settings } from "../environment/settings.js";
import { SetupError } from "../protocol/errors.js";
import type { Hints } from "../protocol/hints.js";
import type { UserAnswer, UserMessage } from "../protocol/user.js";
import { Activities } from "./activity.js";
import type { CallInfo, Events, LogLevel } from "./events.js";
import { Hooks } from "./hooks.js";
import { RunningCalls } from "./running-calls.js";
import { Secrets } from "./secrets/secrets.js";
import { Signatures } from "./signatures.js";
import { StateFolder } from "./state.js";
import { printLogLine } from "./stderr.js";

export interface CallToApprove {
  name: string;
  args: unknown;
  /** The arguments before the schema and `validate` made other values of them. */
  input?: unknown;
  /** The text of the tool's standard input, or its stream. */
  stdin?: unknown;
  hints?: Hints;
  signal: AbortSignal;
}

/** Takes the messages for the person where no chat channel does: the terminal, or the test kit's `host.user`. */
export interface StandIn {
  /** False when a chat channel is meant to run, even if none does just now. */
  isNeeded(signal: AbortSignal): Promise<boolean>;
  /** A question ends with no answer if `signal` aborts. */
  deliver(message: UserMessage, signal: AbortSignal, call?: CallInfo): Promise<UserAnswer>;
  /** It is told of a message that a chat channel took, and of the answer. */
  witness?(message: UserMessage, answer: string | undefined, call?: CallInfo): Promise<void>;
}

/** The MCP client that made a call. The call's questions and log lines are for it alone. */
export interface CallingClient {
  /** Why it cannot show the person anything, if it cannot. */
  readonly whyUnreachable: string | undefined;
  /** The tools for which its user answered "always". A client that cannot be told from others has none. */
  readonly alwaysAllowed: Set<string> | undefined;
  /** A question ends with no answer if `signal` aborts. */
  deliver(message: UserMessage, signal: AbortSignal): Promise<UserAnswer>;
  wantsLog(level: LogLevel): boolean;
  log(level: LogLevel, text: string): void;
}

/**
 * All that belongs to the one extension that a process runs. An author's module reaches it while it is being imported,
 * so it exists from the first, and `LoadedExtension` is the same object once its tools, provider and channel are known.
 */
export class Extension {
  /** From the manifest. They are unset in a process that `golem` did not start. */
  name?: string;
  permissions?: PermissionRules;
  uses?: string[];
  /** Asks the person at the terminal to approve a call. It gives `undefined` when the terminal cannot be asked. */
  askTerminal?: (asked: CallToApprove, call?: CallInfo) => Promise<boolean | undefined>;
  standIn?: StandIn;
  /** Set under `golem mcp`. A nested call has the client of the outermost one. */
  clientOf?: (call: CallInfo) => CallingClient | undefined;
  /** The log goes to a file too, as that of an installed extension does. */
  isLogKept?: boolean;
  /** In milliseconds since 1970. Only an installed extension knows it, since the host starts it along with itself. */
  hostStartedAt = 0;
  /** Set in a test's own process, where the start is put off until a call needs it. Gives what the call must wait for. */
  startLate?: () => Promise<void> | undefined;
  /** The settings that the manifest declares. */
  settings: Settings = {};
  /** The settings that have their value from the manifest's default. */
  defaultSettings?: Record<string, string>;

  readonly secrets = new Secrets();
  readonly signatures = new Signatures();
  readonly events = new EventEmitter<Events>().on("log", printLogLine);
  readonly state = new StateFolder();
  readonly hooks = new Hooks();
  readonly activities = new Activities();
  readonly calls = new RunningCalls();
  /** The lock tickets of calls that are waiting for another extension, by the names that it was given for them. */
  readonly sharedTickets = new Map<string, object>();
}

const SLOT: unique symbol = Symbol.for("golem-agent-sdk.extension");
const slots = globalThis as { [SLOT]?: Extension };
if (slots[SLOT]?.secrets.redactData === undefined) {
  // An earlier release that has only handed its command over to this one has not used its extension yet.
  if (slots[SLOT]?.name) throw olderLauncher();
  slots[SLOT] = new Extension();
}

/** A library of tools may bring a copy of this package, and all copies share this. So its shape may only grow. */
export const runningExtension: Extension = slots[SLOT];

export function redact(text: string): string {
  return runningExtension.secrets.redact(text);
}

export function redactData(text: string): string {
  return runningExtension.secrets.redactData(text);
}

export function olderLauncher(): SetupError {
  return new SetupError(
    "this extension imports a newer golem-agent-sdk than the `golem` that started it. " +
      "Upgrade that one, or use the project's own: npx golem",
  );
}
