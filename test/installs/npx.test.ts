import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, test } from "vitest";
import { connect } from "../support/mcp-clients.js";
import { sdkTarball } from "../support/packaging/sdk.js";
import { mirrorForFile, succeeds, tarballOf, userOf } from "../support/packaging/user.js";
import { ROOT, temporaryFolder, write } from "../support/project.js";

const mirror = await mirrorForFile();

test("an MCP client runs a published project of `golem new` with npx -y, from another project's folder", async () => {
  mirror.add(await sdkTarball());
  const [user, folder] = [userOf(mirror), join(temporaryFolder(), "clock")];
  await succeeds(user.golem(["new", folder, "--name", "@acme/clock", "--sdk", "latest", "--no-install"]));
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  rmSync(join(folder, "test"), { recursive: true });
  await succeeds(user.golem(["build", folder]));
  mirror.add(await tarballOf(folder));

  const cwd = write(temporaryFolder(), { "package.json": { name: "other", golem: { tools: "./none.ts:tools" } } });
  // The first run installs it, which on a busy machine takes longer than a client waits. It ends with its input.
  expect((await succeeds(user.run("npx", ["-y", "@acme/clock"], cwd))).stdout).toBe("");
  const transport = new StdioClientTransport({ command: "npx", args: ["-y", "@acme/clock"], cwd, env: user.env });
  const { call } = await connect({ transport });
  expect((await call("convert", { value: 10, from: "km", to: "m" })).content).toEqual([
    { type: "text", text: "10000 m" },
  ]);
});
