import { finished } from "node:stream/promises";
import { settleTools } from "../../../runtime/lifecycle/load.js";
import { settlesWithin } from "../../../runtime/util/waiting.js";
import { shielded } from "../isolate.js";
import { openExtension } from "../open-extension.js";
import { stopRequested } from "../stop-signal.js";

export function run(folder = "."): Promise<number> {
  return shielded(async (output) => {
    const [extension, { serveMcp }] = await Promise.all([
      openExtension(folder, "call"),
      import("../../../runtime/transport/mcp/serve.js"),
    ]);
    const { registry, manifest } = extension;
    const identity = { name: manifest.name, version: manifest.packageJson.version ?? "0.0.0" };
    const stop = serveMcp(registry, { ...identity, ready: settleTools(extension), input: process.stdin, output });
    await Promise.race([finished(process.stdin).catch(() => {}), stopRequested()]);
    await settlesWithin(Promise.all([stop(), registry.close()]), 1000);
    return 0;
  });
}
