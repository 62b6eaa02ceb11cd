import { join } from "node:path";
import { COMPILER_FILE, SDK_ROOT } from "../../runtime/manifest/own-package.js";
import type { Compilation, CompileRequest } from "../../runtime/modules/record.js";
import { SetupError } from "../../runtime/protocol/errors.js";

export type CompilerReply = { compilation: Compilation } | { problem: string };

/** The compiler runs in a process that then ends, so a running extension never carries its memory. */
export function compile(request: CompileRequest): Promise<Compilation> {
  // Not execa: importing it would add a fifth to every first start.
  const { fork } = process.getBuiltinModule("node:child_process");
  // The compiler needs no network, and reading extra certificates doubles Node's start-up.
  const { NODE_EXTRA_CA_CERTS, NODE_OPTIONS, GOLEM_TOKEN, ...env } = process.env;
  const child = fork(join(SDK_ROOT, COMPILER_FILE), [JSON.stringify(request)], {
    env,
    execArgv: [],
    stdio: ["ignore", "ignore", "pipe", "ipc"],
  });
  return new Promise((resolve, reject) => {
    let printed = "";
    child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      printed += text;
    });
    child.on("message", (reply: CompilerReply) => {
      if ("problem" in reply) reject(new SetupError(reply.problem));
      else resolve(reply.compilation);
    });
    child.on("error", reject);
    child.on("close", (code, signal) => reject(new Error(`the compiler ended with ${signal ?? code}\n${printed}`)));
  });
}
