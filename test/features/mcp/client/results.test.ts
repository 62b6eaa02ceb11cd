import { readFileSync } from "node:fs";
import { afterAll, describe, expect, test } from "vitest";
import { hostHere, latestExtension, startHostHere } from "../../../support/in-process.js";
import { arrival, namesIn, onlyServers, script } from "../../../support/mcp-imports.js";
import { eventually } from "../../../support/running.js";

describe("what a server sends back", async () => {
  const mcpServers = { s: script("plain-server.js", [], { maxResult: 500 }) };
  const folder = onlyServers(mcpServers, { permissions: { ask: ["s_wipe"] } });
  const host = await startHostHere({ extensions: [folder] });
  afterAll(() => host.close());
  const { events } = latestExtension();
  await arrival(host, "s_long");

  test.each([
    ["structured", { message: "no stock", kind: "failed", payload: { left: 2 } }],
    ["protocol", { message: "over quota", kind: "failed", payload: { retryIn: 5 } }],
    ["detailed", { message: "no stock", name: "SoldOut", kind: "declared", payload: { left: 0 } }],
    ["unknown_kind", { name: "ToolError", kind: "failed" }],
  ])("the %s error keeps what it carries", async (tool, error) => {
    await expect(host.call(`s_${tool}`)).rejects.toMatchObject(error);
  });

  test("progress is passed on, even when the result is right behind it", async () => {
    const reports = [];
    events.on("progress", (call, progress) => reports.push({ tool: call.name, ...progress }));
    await host.call("s_counting");
    expect(reports).toEqual([{ tool: "s_counting", done: 1, total: 2, message: "half way" }]);
  });

  test("a tool that requires tasks is left out", () => {
    expect(namesIn(host).filter((name) => name.includes("task"))).toEqual(["s_task_maybe"]);
  });

  test("its title and hints reach whoever approves a call", async () => {
    host.user.script(true);
    await host.callAsModel("s_wipe");
    expect(host.user.messages.at(-1).text).toMatch(/Wipe the disk.*destructive/s);
  });

  test("maxResult shortens the text for a model, and not for code", async () => {
    const shown = await host.callAsModel("s_long");
    expect(shown.length).toBeLessThanOrEqual(500);
    expect(readFileSync(/the exact text is in (.+)\]/.exec(shown)[1], "utf8")).toHaveLength(10_000);
    expect(await host.call("s_long")).toHaveLength(10_000);
  });
});

describe("a server with 600 tools of 2 kB", () => {
  const servers = (more) => ({ huge: script("plain-server.js", ["many"], more), small: script("plain-server.js") });

  test("is left out with the fix, and the others serve", async () => {
    const host = await hostHere(onlyServers(servers({})));
    await eventually(() => expect(host.output()).toMatch(/MCP server "huge" is left out.*"include".*"search"/));
    await arrival(host, "small_counting");
    expect(await host.call("small_counting")).toBe("counted");
    expect(namesIn(host).filter((name) => name.startsWith("huge"))).toEqual([]);
  });

  test("works behind a search", async () => {
    const host = await hostHere(onlyServers(servers({ search: true })));
    await arrival(host, "huge_search");
    expect(namesIn(host).filter((name) => name.startsWith("huge"))).toHaveLength(2);
    const [{ name }] = JSON.parse(await host.callAsModel("huge_search", { query: "feed a giraffe" }));
    expect(await host.callAsModel("huge_call", { name, arguments: {} })).toBe("tool417");
  });
});
