import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { arrival, onlyServers, script } from "../../support/mcp-imports.js";
import { golem } from "../../support/project.js";
import { gone, hostFor, isAlive, launch } from "../../support/running.js";

test("a server that fails or hangs holds up no other, and none outlives a SIGKILL", async () => {
  const hung = { command: "sh", args: ["-c", "echo $$ > hung.pid; exec sleep 600"] };
  const folder = onlyServers({ hung, absent: { command: "no-such-server" }, odd: script("odd-server.js") });
  const host = await hostFor();
  const { child, printed } = await launch(host, folder);
  await arrival(host, "odd_pid");
  const pids = [await host.call("odd_pid"), readFileSync(join(folder, "hung.pid"), "utf8")].map(Number);
  expect(printed()).toContain('"absent" failed: cannot start no-such-server');
  expect(pids.filter(isAlive)).toEqual(pids);
  child.kill("SIGKILL");
  await gone(...pids);
});

test("golem call with no terminal cancels a server's question", async () => {
  const cwd = onlyServers({ shop: script("asking-server.js") });
  const question = { message: "Sure?", requestedSchema: { type: "object", properties: {}, required: [] } };
  const { stdout } = await golem(["call", "shop_ask", "--args", JSON.stringify({ question })], { cwd });
  expect(JSON.parse(stdout)).toEqual({ action: "cancel" });
});
