import { StringDecoder } from "node:string_decoder";
import type { CallInfo, Outcome } from "../core/extension/events.js";
import { Secrets } from "../core/extension/secrets/secrets.js";
import { LOG_LINE_LENGTH } from "../core/protocol/limits.js";
import { now } from "../core/util/clock.js";
import { shorten } from "../core/util/text.js";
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

  follow({ events }: Serving): void {
    events
      .on("call-ended", (call, outcome) => this.write(describeCall(call, outcome)))
      .on("provider-request", ({ method, milliseconds, error }) =>
        this.write(`request: ${method} ${error === undefined ? "ok" : "failed"} in ${Math.round(milliseconds)} ms`),
      )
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

  #printed(text: string): void {
    this.#lastOutput = text;
    this.write(text);
  }

  readonly #ended = (status: number): void => {
    for (const flush of this.#flushes) flush();
    const reason = this.#fatal ?? (status === 0 ? undefined : this.#lastOutput.replace(/^golem: /, "") || "unknown");
    const failure = reason && shorten(this.secrets.redact(reason), REASON_LENGTH);
    this.write(`exit: status ${status}${failure ? `: ${failure.split("\n", 1)[0]}` : ""}`);
    this.#recorder.ended(failure);
    this.onEnd?.(failure);
  };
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
