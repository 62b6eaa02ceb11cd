import { readFileSync } from "node:fs";
import type {
  CallToolResult,
  ClientCapabilities,
  ContentBlock,
  LoggingLevel,
  Notification,
  ServerContext,
} from "@modelcontextprotocol/server";
import { directCaller } from "../../../core/call/caller.js";
import { Cancellation } from "../../../core/call/cancellation.js";
import { typeOfFile } from "../../../core/call/results/files.js";
import { type Part, UNKNOWN_TYPE } from "../../../core/call/results/parts.js";
import type { LogLevel, Progress } from "../../../core/extension/events.js";
import type { Route } from "../../../core/person/person.js";
import type { SentFile } from "../../../core/protocol/user.js";
import { now } from "../../../core/util/clock.js";
import { type Ask, answerIn, formFor, showsForms } from "./forms.js";
import type { CallingClient } from "./person.js";
import { clientsByCaller } from "./person.js";
import { blockOf } from "./results.js";

export type Request = ServerContext["mcpReq"];

/** What is known of the client that makes a call. */
export interface Peer {
  capabilities: ClientCapabilities | undefined;
  alwaysAllowed: Set<string> | undefined;
  /** What its calls have told the user and no result has carried yet. A cancelled call has no result. */
  unsent: Part[];
  /** The lowest level of the log that it wants, if it wants any. */
  levelOf(request: Request): LoggingLevel | undefined;
}

const LEVELS: LoggingLevel[] = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];
/** A loop may report each of a million items, so the reports after these are spaced out. */
const FREE_REPORTS = 100;
const REPORT_MS = 100;

/** One call of a tool by an MCP client, and the way back to that client. */
export class ClientCall implements CallingClient {
  readonly caller = directCaller("mcp");
  readonly cancellation = new Cancellation();
  readonly #peer: Peer;
  readonly #ask: Ask;
  readonly #openForms = new Set<AbortController>();
  /** What `user.tell` has sent that no form could show. */
  readonly #told: Part[] = [];
  #hasEnded = false;
  /** The request that waits for the call. Between two rounds there is none. */
  #request: Request | undefined;
  #sent: Promise<unknown> | undefined;
  #reported = { done: -Infinity, count: 0, at: 0 };

  constructor(peer: Peer, ask: Ask) {
    this.#peer = peer;
    this.#ask = ask;
    clientsByCaller.set(this.caller, this);
  }

  get alwaysAllowed(): Set<string> | undefined {
    return this.#peer.alwaysAllowed;
  }

  get whyUnreachable(): string | undefined {
    if (!showsForms(this.#peer.capabilities)) return "this MCP client does not support elicitation with forms";
    return this.#hasEnded ? "the MCP client's call has ended" : undefined;
  }

  /** Runs the tool, and then withdraws the questions that it left open. */
  async run(work: () => Promise<CallToolResult>): Promise<CallToolResult> {
    try {
      const result = await work();
      const { unsent } = this.#peer;
      unsent.push(...this.#told);
      if (this.cancellation.reason) return result;
      return { ...result, content: [...result.content, ...unsent.splice(0).map(blockForUser)] };
    } finally {
      this.#hasEnded = true;
      for (const form of this.#openForms) form.abort();
    }
  }

  /** Until `wait` settles, the request carries the call's notices, and cancelling it cancels the call. */
  async during<Result>(request: Request, wait: () => Promise<Result>): Promise<Result> {
    this.#request = request;
    const stopFollowing = this.cancellation.follow(request.signal);
    try {
      return await wait();
    } finally {
      this.#request = undefined;
      await this.#sent;
      stopFollowing();
    }
  }

  readonly deliver: Route = async (message, signal) => {
    signal.throwIfAborted();
    if (message.kind === "tell" && !this.#hasEnded && (message.files || this.whyUnreachable)) {
      const files = message.files?.map(partOf) ?? [];
      if (message.text.trim()) this.#told.push(message.text);
      this.#told.push(...files);
      return undefined;
    }
    if (this.whyUnreachable) throw new Error(this.whyUnreachable);
    const open = new AbortController();
    const withdraw = (): void => open.abort();
    signal.addEventListener("abort", withdraw);
    this.#openForms.add(open);
    try {
      const reply = await this.#ask(formFor(message, this.alwaysAllowed !== undefined), open.signal);
      return reply && answerIn(reply, message);
    } finally {
      signal.removeEventListener("abort", withdraw);
      this.#openForms.delete(open);
    }
  };

  log(level: LogLevel, logger: string, text: () => string): void {
    const lowest = this.#request && this.#peer.levelOf(this.#request);
    if (lowest === undefined || LEVELS.indexOf(mcpLevel(level)) < LEVELS.indexOf(lowest)) return;
    const params = { level: mcpLevel(level), logger, data: text() };
    this.#notify({ method: "notifications/message", params });
  }

  report({ done, total, message }: Progress): void {
    const progressToken = this.#request?._meta?.progressToken;
    const last = this.#reported;
    // MCP requires each report to be higher than the one before.
    if (progressToken === undefined || done <= last.done) return;
    if (last.count >= FREE_REPORTS && done !== total && now() - last.at < REPORT_MS) return;
    this.#reported = { done, count: last.count + 1, at: now() };
    this.#notify({ method: "notifications/progress", params: { progressToken, progress: done, total, message } });
  }

  /** A client that has gone is no reason to fail the call. */
  #notify(notification: Notification): void {
    this.#sent = this.#request?.notify(notification).catch(() => {});
  }
}

function partOf(file: SentFile): Part {
  return { name: file.name, type: typeOfFile(file.name) || UNKNOWN_TYPE, bytes: readFileSync(file.path) };
}

function blockForUser(part: Part): ContentBlock {
  return { ...blockOf(part), annotations: { audience: ["user"] } };
}

function mcpLevel(level: LogLevel): LoggingLevel {
  return level === "warn" ? "warning" : level;
}
