import type { ChildProcess } from "node:child_process";
import { join } from "node:path";
import { COMPILER_FILE, SDK_ROOT } from "../../core/environment/own-package.js";
import type { Environment } from "../../core/environment/settings.js";
import { SetupError } from "../../core/protocol/errors.js";
import { Queue } from "../../core/util/queue.js";
import { type Deferred, deferred } from "../../core/util/waiting.js";
import type { Compiled } from "../../start/modules/cache.js";
import type { Compilation, CompileRequest } from "../../start/modules/record.js";
import type { GenerationOptions } from "./generations.js";

export interface CompilerOrder {
  request: CompileRequest;
  /** Has the compiler store the code itself: in the cache, or as a generation of `golem dev`. */
  store?: "cache" | GenerationOptions;
}

export type CompilerReply = { result: Compilation | Compiled } | { problem: string; files: string[] | undefined };

/** The compiler runs in a process that then ends, so a running extension never carries its memory. */
export async function compile(request: CompileRequest, env?: Environment): Promise<Compilation> {
  const compiler = new CompilerProcess(env);
  try {
    return await compiler.compile(request);
  } finally {
    void compiler.close();
  }
}

/** A compiler for one package. It starts at the first request, and remembers its work until it is closed. */
export class CompilerProcess {
  readonly #queue = new Queue();
  #running: { child: ChildProcess; exited: Promise<unknown> } | undefined;
  #reply: Deferred<CompilerReply> | undefined;
  #isClosed = false;
  readonly #env: Environment;

  constructor(env: Environment = process.env) {
    this.#env = env;
  }

  compile(request: CompileRequest): Promise<Compilation> {
    return this.#queue.run(() => this.#ask({ request })) as Promise<Compilation>;
  }

  compileToCache(request: CompileRequest): Promise<Compiled> {
    return this.#queue.run(() => this.#ask({ request, store: "cache" })) as Promise<Compiled>;
  }

  /** The code is on disk until the compiler is closed, or is asked again and not told that it is in use. */
  compileToDisk(request: CompileRequest, options: () => GenerationOptions): Promise<Compiled> {
    return this.#queue.run(() => this.#ask({ request, store: options() })) as Promise<Compiled>;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    const { child, exited } = this.#running ?? {};
    if (child?.connected) child.disconnect();
    await exited;
  }

  async #ask(order: CompilerOrder): Promise<Compilation | Compiled> {
    if (this.#isClosed) throw new SetupError("the compiler has been closed.");
    const wasKept = this.#running !== undefined;
    const reply = await this.#send(order).catch((error) => {
      // One that was kept may have been killed while idle, before we heard of it.
      if (wasKept && !this.#isClosed) return this.#send(order);
      throw error;
    });
    if ("problem" in reply) throw new SetupError(reply.problem, { files: reply.files });
    return reply.result;
  }

  #send(order: CompilerOrder): Promise<CompilerReply> {
    this.#running ??= this.#start();
    this.#reply = deferred();
    // If it cannot be sent, the process has ended, which is reported.
    this.#running.child.send(order, () => {});
    return this.#reply.promise;
  }

  #start(): { child: ChildProcess; exited: Promise<unknown> } {
    // Not execa: importing it would add a fifth to every first start.
    const { fork } = process.getBuiltinModule("node:child_process");
    // The compiler needs no network, and reading extra certificates doubles Node's start-up.
    const { NODE_EXTRA_CA_CERTS, NODE_OPTIONS, GOLEM_TOKEN, ...env } = this.#env;
    // The checker and esbuild are Go programs, which by default spend a tenth of a short run on collecting garbage.
    const child = fork(join(SDK_ROOT, COMPILER_FILE), {
      env: { GOGC: "400", ...env },
      execArgv: [],
      stdio: ["ignore", "ignore", "pipe", "ipc"],
    });
    let printed = "";
    child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      printed += text;
    });
    child.on("message", (reply: CompilerReply) => this.#reply?.resolve(reply));
    const exited = new Promise<Error>((resolve) => {
      child.on("error", resolve);
      // A process that was let go of has no `close`.
      child.on("exit", () => this.#isClosed && resolve(new SetupError("the compiler has been closed.")));
      child.on("close", (code, signal) => resolve(new Error(`the compiler ended with ${signal ?? code}\n${printed}`)));
    }).then((error) => {
      this.#running = undefined;
      this.#reply?.reject(error);
    });
    return { child, exited };
  }
}
