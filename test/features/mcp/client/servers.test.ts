import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { execa } from "execa";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { hostHere, latestExtension, listHere, startHostHere } from "../../../support/in-process.js";
import { mistakeOf } from "../../../support/launch-here.js";
import { arrival, namesIn, onlyServers, variable } from "../../../support/mcp-imports.js";
import { extension, ROOT, temporaryFolder } from "../../../support/project.js";
import { eventually, gone } from "../../../support/running.js";

const ODD = join(ROOT, "test/support/mcp-servers/odd-server.js");
const FILESYSTEM = join(ROOT, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
const odd = (more = {}) => ({ command: process.execPath, args: [ODD], ...more });

describe("the official filesystem server", () => {
  const files = (more) => ({ command: process.execPath, args: [FILESYSTEM, variable("FOLDER")], ...more });

  test("a package.json is a whole extension, with text for the model and structure for code", async () => {
    const FOLDER = temporaryFolder();
    const host = await hostHere(onlyServers({ files: files({ exclude: ["move_*"] }) }), { env: { FOLDER } });
    await arrival(host, "files_write_file");
    const path = join(FOLDER, "note.txt");
    await host.call("files_write_file", { path, content: "héllo" });
    expect(readFileSync(path, "utf8")).toBe("héllo");
    expect(await host.callAsModel("files_read_text_file", { path })).toBe("héllo");
    expect(await host.call("files_read_text_file", { path })).toEqual({ content: "héllo" });
    expect(await host.callAsModel("files_read_text_file", { path: `${path}.missing` })).toMatch(/^error: ENOENT/);
    await expect(host.call("files_read_text_file", {})).rejects.toMatchObject({ kind: "invalid_input" });
    expect(namesIn(host)).not.toContain("files_move_file");
  });

  test("its read-only hints count in the permissions", async () => {
    const folder = onlyServers({ files: files({ include: ["*_file"] }) }, { permissions: { mode: "read-only" } });
    const host = await hostHere(folder, { env: { FOLDER: temporaryFolder() } });
    await arrival(host, "files_read_text_file");
    expect(namesIn(host)).toEqual(["files_read_file", "files_read_text_file", "files_read_media_file"]);
  });

  test("a variable that is not set is named", async () => {
    expect(await mistakeOf(listHere(onlyServers({ files: files() })))).toContain('"files" needs FOLDER');
  });
});

describe("an awkward server", async () => {
  const extensions = [onlyServers({ odd: odd({ env: { GREETING: variable("WORD") } }) })];
  const host = await startHostHere({ extensions, env: { WORD: "hello" } });
  afterAll(() => host.close());
  await arrival(host, "odd_wait");

  test("odd names become valid, distinct and stable, and are mapped back", async () => {
    const renamed = namesIn(host).filter((name) => /bins|lll/.test(name));
    expect(await Promise.all(renamed.map((name) => host.call(name)))).toEqual(["dotted", "plain", "long a", "long b"]);
    expect(renamed.slice(0, 2)).toEqual(["odd_bins_list_9dc0eadb", "odd_bins_list"]);
    for (const name of renamed) expect(name).toMatch(/^[\w-]{1,63}$/);
  });

  test("it gets its settings and no token; a failure stays one; a picture is saved", async () => {
    expect(await host.callAsModel("odd_env")).toBe("hello undefined");
    expect(await host.callAsModel("odd_sour")).toBe("error: too sour");
    const shown = await host.callAsModel("odd_picture");
    const [, file] = /^\[image\/png, 3000 bytes, saved as (.+\.png)\]$/m.exec(shown);
    expect(readFileSync(file)).toEqual(Buffer.alloc(3000));
    expect(await host.call("odd_picture")).toBe(shown.split("\n")[0]);
  });

  test("cancellation reaches it", async () => {
    const run = host.tool("odd_wait").start();
    await eventually(() => expect(host.output()).toContain("[odd] waiting"));
    run.cancel();
    await eventually(() => expect(host.output()).toContain("[odd] gave up"));
  });

  test("a changed list is followed", async () => {
    await host.call("odd_grow");
    await arrival(host, "odd_grown");
    expect(await host.call("odd_grown")).toBe("grown");
  });

  test("when it dies, the call fails and it is started again", async () => {
    const pid = await host.call("odd_pid");
    await expect(host.call("odd_die")).rejects.toMatchObject({ kind: "unavailable" });
    await eventually(async () => expect(await host.call("odd_pid")).not.toBe(pid));
  });
});

test("over Streamable HTTP, with headers", async () => {
  const server = execa(process.execPath, [ODD, "http"], { reject: false });
  onTestFinished(() => void server.kill("SIGKILL"));
  const port = Number((await once(server.stdout, "data"))[0]);
  const web = { url: `http://127.0.0.1:${port}/mcp`, headers: { authorization: `Bearer ${variable("WEB_KEY")}` } };
  const host = await hostHere(onlyServers({ web }), { env: { WEB_KEY: "sesame" } });
  await arrival(host, "web_pid");
  expect(await host.call("web_pid")).toBe(String(server.pid));
  expect(await host.callAsModel("web_sour")).toBe("error: too sour");
});

test("reload connects the new servers before it drops the old, and a failed one changes nothing", async () => {
  const source = `import { mcp, toolset } from "golem-agent-sdk";
const odd = ${JSON.stringify(odd({ include: ["pid"] }))};
const servers = mcp({ a: odd, kept: odd });
export const tools = toolset([servers, {
  broken: () => servers.reload({ b: { command: "no-such-server" } }),
  reload: () => servers.reload({ b: odd, kept: odd }),
  shrink: () => servers.reload({ kept: odd }),
}], { middleware: [async (call, next) => (call.name === "kept_pid" ? \`seen \${await next()}\` : next())] });`;
  const host = await hostHere(extension(source));
  for (const name of ["a_pid", "kept_pid"]) await arrival(host, name);
  const [old, kept] = [await host.call("a_pid"), await host.call("kept_pid")];
  expect(kept).toMatch(/^seen \d+$/);

  await expect(host.call("broken")).rejects.toThrow("no-such-server");
  expect(await host.call("a_pid")).toBe(old);
  await host.call("reload");
  expect(namesIn(host).sort()).toEqual(["b_pid", "broken", "kept_pid", "reload", "shrink"]);
  expect(await host.call("kept_pid")).toBe(kept);
  await gone(Number(old));

  const areAllKnown = [];
  latestExtension().events.on("tools-known", (_tools, { isWhole }) => areAllKnown.push(isWhole));
  await host.call("shrink");
  expect(areAllKnown).toEqual([true]);
});

test("a server's picture still counts as a file when a tool passes on the text that stands for it", async () => {
  const source = `import { mcp, toolset } from "golem-agent-sdk";
const set = toolset([mcp({ a: ${JSON.stringify(odd({ include: ["picture"] }))} }), { relay: (): Promise<unknown> => set.call("a_picture") }]);
export const tools = set;`;
  const host = await hostHere(extension(source));
  await arrival(host, "a_picture");
  expect(await host.callAsModel("relay")).toMatch(/^\[image\/png, 3000 bytes, saved as \/\S+\]$/m);
});

test("a URL that answers with a web page gives a warning of one short line", async () => {
  const site = createServer((_request, response) => response.writeHead(404).end("<p>Not here</p>\n".repeat(1000)));
  await once(site.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => site.close().closeAllConnections());
  const mcpServers = { web: { url: `http://127.0.0.1:${site.address().port}` } };
  const { output } = await listHere(onlyServers(mcpServers));
  expect(output).toMatch(/^warning: MCP server "web" failed: .{0,500}…\. Trying again/);
});
