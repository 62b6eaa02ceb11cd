import { cpSync, mkdirSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { Client as McpClient } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { execa } from "execa";
import { describe, expect, onTestFinished, test } from "vitest";
import { firstRelease } from "../../scripts/first-release.js";
import { serve } from "../packaging/support/host-launch.js";
import { startMirror } from "../packaging/support/mirror.js";
import { fails, project, statusOf, succeeds, userOf } from "../packaging/support/user.js";
import { BIN, extension, golem, ROOT, temporaryFolder, write } from "../support/project.js";
import { background, eventually, hostFor } from "../support/running.js";

const release = await firstRelease();
const oldGolem = (args, options = {}) =>
  execa(process.execPath, [join(release.folder, "bin/golem.js"), ...args], {
    reject: false,
    stdin: "ignore",
    ...options,
  });

function using(copy, folder) {
  mkdirSync(join(folder, "node_modules"), { recursive: true });
  for (const [name, target] of Object.entries({
    "golem-agent-sdk": copy,
    "@types": join(ROOT, "node_modules/@types"),
  })) {
    rmSync(join(folder, "node_modules", name), { force: true });
    symlinkSync(target, join(folder, "node_modules", name));
  }
  return folder;
}

const SHOP = `import { declareError, type Toolset, tool, toolset } from "golem-agent-sdk";
const NoOrder = declareError<{ id: string }>("no_order");
export const tools: Toolset = toolset({
  /** Add days to a date. */
  later: (from: Date, days = 1) => new Date(from.getTime() + days * 86_400_000),
  /** Find an order. */
  find: tool({ errors: [NoOrder], run(id: string): string { throw new NoOrder("no such order", { id }); } }),
  /** Never allowed. */
  wipe: () => "wiped",
}, { middleware: [(call, next) => (call.args.days === 0 ? "today" : next(call))] });`;
const RULES = { permissions: { deny: ["wipe"] } };

async function expectShop(host) {
  expect(host.registrations()[0].tools.map(({ name }) => name)).toEqual(["later", "find"]);
  expect(await host.call("later", { from: new Date(0) })).toEqual(new Date(86_400_000));
  expect(await host.call("later", { from: new Date(0), days: 0 })).toBe("today");
  const declared = { kind: "declared", name: "no_order", payload: { id: "7" }, tool: "find" };
  await expect(host.call("find", { id: "7" })).rejects.toMatchObject(declared);
}

describe("what it stored", () => {
  test("its build runs here, with no source", async () => {
    const folder = using(release.folder, extension(SHOP, { golem: RULES }));
    await succeeds(oldGolem(["build", folder]));
    rmSync(join(folder, "index.ts"));
    await expectShop(await hostFor(using(ROOT, folder)));
  });

  test("its install is listed, replaced and removed by this release, and never from under a running copy", {
    timeout: 600_000,
  }, async () => {
    const mirror = await startMirror();
    onTestFinished(() => mirror.close());
    mirror.add(release.tarball);
    const user = userOf(mirror);
    const dependencies = { "golem-agent-sdk": "0.1.0" };
    const folder = using(release.folder, project({ source: SHOP, golem: RULES, dependencies }));
    await succeeds(oldGolem(["build", folder]));
    await succeeds(oldGolem(["install", folder], { env: user.env, cwd: user.home }));
    const other = userOf(mirror);
    cpSync(user.extensions, other.extensions, { recursive: true, verbatimSymlinks: true, preserveTimestamps: true });
    const leaving = await serve(other.extensions);
    expect((await succeeds(other.golem(["uninstall", "greeter"]))).stderr).toContain(`kill ${leaving.pid}`);
    expect(await fails(other.golem(["install", folder]))).toContain(`kill ${leaving.pid}`);
    await expectShop(leaving.host);
    await leaving.kill();

    const first = await serve(user.extensions);
    expect((await statusOf(user)).extensions).toMatchObject([{ version: "1.0.0", running: true, pid: first.pid }]);

    const releases = () => readdirSync(join(user.extensions, "greeter")).filter((name) => /^release-/.test(name));
    const [firstFolder] = releases();
    const files = () => readdirSync(join(user.extensions, "greeter", firstFolder), { recursive: true });
    const before = files();
    expect((await succeeds(user.golem(["install", folder, "--force"]))).stderr).toContain(`kill ${first.pid}`);
    expect(files()).toEqual(before);
    await expectShop(first.host);
    await first.kill();

    const second = await serve(user.extensions);
    await expectShop(second.host);
    await eventually(() => expect(releases()).toHaveLength(1));
    expect((await statusOf(user)).extensions[0].bytes).toBeLessThan(10e6);
    await succeeds(user.golem(["config", "greeter", "CITY=Lima"]));
    expect(await second.closed).toEqual([0, null]);
    expect((await succeeds(user.golem(["logs", "greeter"]))).stdout).toContain("its settings have changed");
    await succeeds(user.golem(["uninstall", "greeter"]));
    expect(user.entries()).toEqual([]);
  });
});

describe.each([
  ["its extensions call ours", release.folder, ROOT],
  ["ours call its extensions", ROOT, release.folder],
])("%s", (_direction, callerCopy, calleeCopy) => {
  const callee = extension(
    `import { pipeline } from "node:stream/promises";
import { declareError, remoteTool, type ToolContext, tool } from "golem-agent-sdk";
const Odd = declareError<{ n: bigint }>("odd");
export const tools = {
  calleeCopy: () => import.meta.resolve("golem-agent-sdk"),
  epoch: (tags: Set<string>, { caller }: ToolContext) => ({ at: new Date(0), tags, caller }),
  odd() { throw new Odd("it is odd", { n: 3n }); },
  cat: tool({ streams: { stdin: true, stdout: true }, run: ({ stdin, stdout }: ToolContext) => pipeline(stdin, stdout) }),
  bounce: () => remoteTool("inner").call(),
};`,
    { name: "callee", golem: { uses: ["*"] } },
  );
  const caller = extension(
    `import { declareError, discoverTools, remoteTool, tool } from "golem-agent-sdk";
export const tools = {
  callerCopy: () => import.meta.resolve("golem-agent-sdk"),
  typed: () => remoteTool("epoch").call({ tags: new Set(["a"]) }),
  payload: () => remoteTool("odd").call().catch((error) => declareError<{ n: bigint }>("odd").match(error)),
  streamed: async () => String((await remoteTool("cat").start({}, { stdin: "through" }).collect()).stdout),
  discovered: async () => (await discoverTools()).map(({ name }) => name),
  inner: tool({ concurrencySafe: false, run: () => "back" }),
  outer: tool({ concurrencySafe: false, timeout: 20_000, run: () => remoteTool("bounce").call() }),
};`,
    { name: "caller", golem: { uses: ["*"] } },
  );

  test("with types, errors, streams, discovery, and a call back into a held lock", async () => {
    const host = await hostFor(using(callerCopy, caller), using(calleeCopy, callee));
    expect(await host.call("callerCopy")).toContain(join(callerCopy, "dist"));
    expect(await host.call("calleeCopy")).toContain(join(calleeCopy, "dist"));
    expect(await host.call("typed")).toEqual({
      at: new Date(0),
      tags: new Set(["a"]),
      caller: { origin: "code", chain: [{ extension: "caller", tool: "typed" }] },
    });
    expect(await host.call("payload")).toEqual({ n: 3n });
    expect(await host.call("streamed")).toBe("through");
    expect(await host.call("discovered")).toEqual(["bounce", "calleeCopy", "cat", "epoch", "odd"]);
    expect(await host.callAsModel("outer")).toBe("back");
  });
});

describe("a project that has it installed runs under this CLI", () => {
  const oldProject = () => using(release.folder, extension(SHOP, { golem: RULES }));
  const cwd = oldProject();

  test("the test kit", async () => expectShop(await hostFor(cwd)));

  test("list, call and generate, from another folder too", async () => {
    const { stdout } = await succeeds(golem(["list", cwd, "--json"]));
    expect(JSON.parse(stdout).tools.map(({ name }) => name)).toEqual(["later", "find"]);
    const call = ["call", "later", "from=2030-01-01T00:00:00Z", "days=0", "--dir", cwd];
    expect(await golem(call)).toMatchObject({ exitCode: 0, stdout: "today" });
    expect(await golem(["call", "wipe"], { cwd })).toMatchObject({ exitCode: 1, stdout: "" });
    const generated = await succeeds(golem(["generate", cwd, "--out", join(temporaryFolder(), "shop.ts")]));
    expect(generated.stderr).toContain('["find","later"]');
  });

  test("mcp", async () => {
    const client = new McpClient({ name: "test", version: "1.0.0" });
    await client.connect(
      new StdioClientTransport({ command: process.execPath, args: [BIN, "mcp", cwd], env: process.env }),
    );
    onTestFinished(() => client.close());
    const { content } = await client.callTool({ name: "later", arguments: { from: "2030-01-01T00:00:00Z", days: 0 } });
    expect(content).toEqual([{ type: "text", text: "today" }]);
  });

  test("dev, with a reload", async () => {
    const folder = oldProject();
    const { child, printed } = background(["dev"], { cwd: folder, stdin: "pipe" });
    await eventually(() => expect(printed()).toContain("ready: later, find"));
    write(folder, { "index.ts": SHOP.replace('"today"', '"this very day"') });
    await eventually(() => expect(printed()).toContain("reloaded"));
    child.stdin.end("later from=2030-01-01T00:00:00Z days=0\n");
    expect(await child).toMatchObject({ exitCode: 0, stdout: "this very day" });
  });
});

describe("both releases in one process", () => {
  function withOldLibrary(source) {
    const folder = using(ROOT, extension(source, { golem: RULES }));
    const library = write(join(folder, "node_modules/library"), {
      "package.json": { name: "library", type: "module", exports: "./index.js" },
      "index.js": `import { tool, toolset } from "golem-agent-sdk";
export const pay = tool({ input: { type: "object" }, concurrencySafe: false, run: (_, { caller }) => caller.chain });
export const whole = () => toolset({ pay });`,
    });
    using(release.folder, library);
    return folder;
  }

  test("a library's tool() takes our middleware and our lock, also through its own call", async () => {
    const host = await hostFor(
      withOldLibrary(`import { tool, toolset } from "golem-agent-sdk";
import { pay } from "library";
const checkout = tool({ concurrencySafe: false, timeout: 20_000, run: () => pay.call() });
export const tools = toolset({ pay, checkout }, { middleware: [async (call, next) => [call.name, await next(call)]] });`),
    );
    expect(await host.call("checkout")).toEqual(["checkout", ["pay", [{ extension: "sample", tool: "checkout" }]]]);
  });

  test("a library's toolset() is refused, with the fix", async () => {
    const cwd = withOldLibrary('import { whole } from "library";\nexport const tools = whole();');
    expect(await golem(["list"], { cwd })).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining("npm dedupe"),
    });
  });

  test("its CLI is told to leave a newer project to that project's own", async () => {
    const cwd = using(ROOT, extension(SHOP));
    expect(await oldGolem(["list"], { cwd })).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining("npx golem"),
    });
  });
});
