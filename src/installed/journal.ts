import { StringDecoder } from "node:string_decoder";
import type { CallInfo, Outcome, Part } from "../core/extension/events.js";
import { Secrets } from "../core/extension/secrets/secrets.js";
import { LOG_LINE_LENGTH } from "../core/protocol/limits.js";
import { now } from "../core/util/clock.js";
import { shorten } from "../core/util/text.js";
import { describeThrown } from "../core/util/thrown.js";
import type { Serving } from "../start/serving.js";
import type { LogFile } from "./log-file.js";
import type { RunRecorder } from "./run-record.js";

const REASON_LENGTH = 2000;

/** Writes down what happens in this process: in the log file, and in the record of the run. */
export class Journal {
  readonly secrets = new Secrets();
  /** Called as the process ends, with the reason if it has failed. */
  onEnd: ((failure: string | undefined) => void) | undefined;
  readonly #file: LogFile;
  readonly #recorder: RunRecorder;
  readonly #flushes: (() => void)[];
  /** A process that fails before it serves has sent no `fatal` event, so what it printed last is the reason. */
  #lastOutput = "";
  #fatal: string | undefined;

  constructor(file: LogFile, recorder: RunRecorder) {
    this.#file = file;
    this.#recorder = recorder;
    this.#flushes = [process.stdout, process.stderr].map((stream) => copyOutput(stream, (text) => this.#printed(text)));
    process.on("exit", this.#ended);
  }

  follow({ events, secrets = this.secrets }: Serving): void {
    const note = (part: Part, name: string, failure?: string): void =>
      this.#recorder.note(part, name, failure && this.#reasonFrom(secrets.redact(failure)));
    events
      .on("call-ended", (call, outcome) => this.write(describeCall(call, outcome)))
      .on("provider-request", ({ method, milliseconds, error }) => {
        this.write(`request: ${method} ${error === undefined ? "ok" : "failed"} in ${Math.round(milliseconds)} ms`);
        // A channel offers a voice note to every provider, and tells the person itself when none takes it.
        if (method !== "transcribe" && !isHarmless(error))
          note("provider", method, error === undefined ? undefined : describeThrown(error));
      })
      .on("source-failed", (source, message, cause) =>
        // A login that is wanted has a record of its own.
        note(cause === "size" ? cause : "server", source, cause === "login" ? undefined : message),
      )
      .on("health", note)
      .on("registered", ({ tools, providers, channels }) => this.#recorder.registered({ tools, providers, channels }))
      .on("tools-known", (tools, gaps) => this.#recorder.knows(tools, gaps))
      .on("fatal", (reason) => this.noteFatal(reason));
    // The extension's own listener says why it exits, so this one has to come after it.
    process.off("exit", this.#ended).on("exit", this.#ended);
  }

  /** Gives the reason for an exit that is about to come. */
  noteFatal(reason: string): void {
    this.#fatal ??= reason;
  }

  write(text: string): void {
    for (const line of this.secrets.redact(text).split(/\r?\n/)) this.#file.write(shorten(line, LOG_LINE_LENGTH));
  }

  #reasonFrom(text: string): string {
    return shorten(this.secrets.redact(text), REASON_LENGTH);
  }

  #printed(text: string): void {
    this.#lastOutput = text;
    this.write(text);
  }

  readonly #ended = (status: number): void => {
    for (const flush of this.#flushes) flush();
    const reason = this.#fatal ?? (status === 0 ? undefined : this.#lastOutput.replace(/^golem: /, "") || "unknown");
    const failure = reason && this.#reasonFrom(reason);
    this.write(`exit: status ${status}${failure ? `: ${failure.split("\n", 1)[0]}` : ""}`);
    this.#recorder.ended(failure);
    this.onEnd?.(failure);
  };
}

/** The host falls back on plain chat, or no longer wants the answer. The error is of another copy of this package. */
function isHarmless(error: unknown): boolean {
  const { name, kind } = Object(error);
  return name === "UnsupportedFormat" || kind === "cancelled";
}

function describeCall({ label, id, startedAt }: CallInfo, outcome: Outcome): string {
  const kind = "error" in outcome ? outcome.error.kind : undefined;
  const verdict = kind === undefined ? "ok" : kind === "failed" ? kind : `failed (${kind})`;
  return `call: [${label} #${id}] ${verdict} in ${Math.round(now() - startedAt)} ms`;
}

/** Gives `onLines` a copy of what this process writes to a stream, in whole lines. Returns the way to get the rest. */
function copyOutput(stream: NodeJS.WriteStream, onLines: (text: string) => void): () => void {
  const decoder = new StringDecoder();
  const write = stream.write.bind(stream) as (...parameters: unknown[]) => boolean;
  let unfinished = "";

  function flush(): void {
    if (unfinished) onLines(unfinished);
    unfinished = "";
  }

  stream.write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
    const hasRoom = write(chunk, ...rest);
    const text = unfinished + (typeof chunk === "string" ? chunk : decoder.write(chunk));
    const end = text.lastIndexOf("\n");
    unfinished = text.slice(end + 1);
    if (end !== -1) onLines(text.slice(0, end));
    if (unfinished.length > LOG_LINE_LENGTH) flush();
    return hasRoom;
  };
  return flush;
}
