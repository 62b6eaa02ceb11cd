import { statSync } from "node:fs";
import { resolve } from "node:path";
import type { CompileRequest } from "../../runtime/modules/record.js";
import { SetupError } from "../../runtime/protocol/errors.js";
import type { CompilerReply } from "./compile.js";
import { compilePackage } from "./compile-package.js";
import { markForVite } from "./mark-for-vite.js";

const ATTEMPTS = 3;

async function reply(request: CompileRequest): Promise<CompilerReply> {
  try {
    for (let attempt = 1, startedAt = performance.timeOrigin; ; attempt++, startedAt = Date.now()) {
      const compilation = await (request.isForVite ? markForVite : compilePackage)(request);
      // A file saved meanwhile would be recorded with its new hash and its old code.
      const saved = Object.keys(compilation.record.inputs).filter((path) => {
        const changedAt = statSync(resolve(request.root, path), { throwIfNoEntry: false })?.ctimeMs ?? 0;
        return changedAt > startedAt && changedAt <= Date.now() + 1;
      });
      if (saved.length > 0 && attempt < ATTEMPTS) continue;
      for (const path of saved) compilation.record.inputs[path] = "changed while compiling";
      return { compilation };
    }
  } catch (error) {
    if (error instanceof SetupError) return { problem: error.message };
    throw error;
  }
}

process.on("disconnect", () => process.exit());
process.send?.(await reply(JSON.parse(process.argv[2] as string)), () => process.exit());
