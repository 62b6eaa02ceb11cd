import type { ChildProcess } from "node:child_process";
import { spawn } from "node:child_process";
import type { Readable } from "node:stream";
import type { Environment } from "../../core/environment/settings.js";
import type { Secrets } from "../../core/extension/secrets/secrets.js";
import type { TimeLimits } from "../../core/protocol/limits.js";
import { forcedStopAfter, TIME_LIMITS } from "../../core/protocol/limits.js";
import { onEachLine } from "../../core/util/lines.js";
import { settlesWithin } from "../../core/util/waiting.js";
import type { HostAddress } from "../../host/client/address.js";

export interface ProcessSetup {
  /** Default: this Node. */
  program?: string;
  folder: string;
  address: HostAddress;
  env: Environment;
  /** Hidden in what the process prints. */
  secrets?: Secrets;
  /** Gives the process our standard input and output, for a channel that talks there. */
  sharesTerminal?: boolean;
  limits?: Partial<TimeLimits>;
  onLine(line: string): void;
}

const LINES_KEPT = 30;
/** A program that the extension started may hold its outputs open, so they get only this long to end. */
const OUTPUT_END_MS = 200;

/** A process that runs an extension, with a message channel to this one. */
export class ExtensionProcess<Setup extends ProcessSetup = ProcessSetup> {
  /** How the process ended, such as `status 1`. */
  readonly exited: Promise<string>;
  readonly child: ChildProcess;
  protected setup: Setup;
  readonly #lastLines: string[] = [];

  constructor(args: string[], setup: Setup) {
    const { program = process.execPath, folder, address, env, sharesTerminal } = setup;
    this.setup = setup;
    const child = spawn(program, args, {
      cwd: folder,
      env: { ...env, GOLEM_URL: address.url, GOLEM_TOKEN: address.token },
      stdio: sharesTerminal ? ["inherit", "inherit", "pipe", "ipc"] : ["ignore", "pipe", "pipe", "ipc"],
      serialization: "advanced",
    });
    this.child = child;
    for (const output of [child.stdout, child.stderr] as (Readable | null)[])
      if (output) onEachLine(output, (line) => this.#printed(line));
    const closed = new Promise((resolve) => child.on("close", resolve));
    this.exited = new Promise((resolve) => child.on("exit", resolve).on("error", resolve))
      .then(() => settlesWithin(closed, OUTPUT_END_MS))
      .then(() => child.signalCode ?? `status ${child.exitCode}`);
  }

  get lastOutput(): string {
    return this.#lastLines.join("\n");
  }

  async stop(): Promise<void> {
    this.child.kill("SIGTERM");
    if (!(await settlesWithin(this.exited, forcedStopAfter({ ...TIME_LIMITS, ...this.setup.limits }))))
      await this.kill();
  }

  /** Ends the process as the real host would. */
  async kill(): Promise<void> {
    this.child.kill("SIGKILL");
    await this.exited;
  }

  /** A program that the extension starts may print past its `process.stderr`, so secrets are hidden here too. */
  #printed(given: string): void {
    const line = this.setup.secrets?.redact(given) ?? given;
    if (this.#lastLines.push(line) > LINES_KEPT) this.#lastLines.shift();
    this.setup.onLine(line);
  }
}
