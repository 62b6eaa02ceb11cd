import { SetupError } from "../../core/protocol/errors.js";
import { writeCache } from "../../start/modules/cache.js";
import type { CompilerOrder, CompilerReply } from "./compile.js";
import { Compiler } from "./compiler.js";
import { Generations } from "./generations.js";

// The entry point of the compiler's process. It answers one order after another, until its parent lets go of it.

const compiler = new Compiler();
const generations = new Generations();

async function reply({ request, store }: CompilerOrder): Promise<CompilerReply> {
  try {
    const linked = await compiler.compile(request);
    const { links, ...compilation } = linked;
    if (store === "cache") return { result: writeCache(request, compilation) };
    return { result: store ? generations.add(request.root, linked, store) : compilation };
  } catch (error) {
    if (error instanceof SetupError) return { problem: error.message, files: error.files };
    throw error;
  }
}

// A terminal sends these to its whole group, and the code must stay until the extension has stopped.
for (const signal of ["SIGINT", "SIGHUP"]) process.on(signal, () => {});
process.on("message", async (order: CompilerOrder) =>
  process.send?.(await reply(order), undefined, undefined, () => {}),
);
process.on("disconnect", () => {
  generations.close();
  compiler.close();
  process.exit();
});
if (!process.connected) process.exit();
