import { expect, test } from "vitest";
import { onlyServers, script } from "../support/mcp-imports.js";
import { golem } from "../support/project.js";

test("list gives a silent MCP server 10 s, names it and one that refuses, and still succeeds", async () => {
  const folder = onlyServers({
    mute: script("plain-server.js", ["silent"]),
    bad: script("plain-server.js", ["refuses"]),
  });
  const { stderr, exitCode } = await golem(["list", folder]);
  expect(stderr).toMatch(/warning: MCP server "mute" has not answered within 10 s/);
  expect(stderr).toMatch(/warning: MCP server "bad" (failed: not today|has not answered)/);
  expect(exitCode).toBe(0);
});
