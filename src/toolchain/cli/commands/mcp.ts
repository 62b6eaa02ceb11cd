import { finished } from "node:stream/promises";
import { settleTools } from "../../../runtime/lifecycle/load.js";
import { inChildProcess } from "../isolate.js";
import { withExtension } from "../with-extension.js";

export function run(folder = "."): Promise<number> {
  return inChildProcess(folder, (output) => {
    const serving = import("../../../runtime/transport/mcp/serve.js");
    return withExtension(folder, "serve", async (extension) => {
      const { catalog, manifest } = extension;
      const identity = { name: manifest.name, version: manifest.packageJson.version ?? "0.0.0" };
      const { serveMcp } = await serving;
      serveMcp(catalog, { ...identity, ready: settleTools(extension), input: process.stdin, output });
      await finished(process.stdin).catch(() => {});
      return 0;
    });
  });
}
