import { cpSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { fakeHost, serve } from "../support/fake-host.js";
import { inspector } from "../support/inspector.js";
import { extension, golem, ROOT, temporaryFolder, write } from "../support/project.js";
import { background, envFor, eventually, hostFor, launch, post } from "../support/running.js";

const SOURCE = `export const tools = [function ping() { return "pong"; }];
export const others = { other: () => process.env.REGION };
export class Echo { chat() { return { content: "hi" }; } }
export class Quiet { run() {} }
export class Greeter { async run(client) { console.log("running"); await client.send("c", this.id, "hi"); } }`;

test("flags work in any combination, with no package.json", async () => {
  const host = await hostFor();
  const args = ["--tools", "mod:tools", "--name", "pkg", "--provider", "echo=./mod:Echo", "--channel=q=mod.ts:Quiet"];
  const { registration } = await launch(host, write(temporaryFolder(), { "mod.ts": SOURCE }), { args });
  expect(registration).toMatchObject({
    name: "pkg",
    tools: [{ name: "ping" }],
    providers: [{ id: "echo", chat: true }],
    channels: [{ id: "q" }],
  });
  expect((await host.send("ping")).reply).toBe("pong");
});

test("a flag overrides the manifest, the name is made fit, and a setting's default applies", async () => {
  const host = await hostFor();
  const env = { REGION: { description: "Where.", default: "north" } };
  const channel = { id: "chat", entrypoint: "./index.ts:Greeter" };
  const folder = extension(SOURCE, { name: "@acme/golem-weather", golem: { env, channel } });
  const args = ["--tools", "index:others", "--channel", "other=index:Greeter"];
  const { registration } = await launch(host, folder, { args });
  expect(registration).toMatchObject({ name: "acme-golem-weather", tools: [{ name: "other" }] });
  expect(await host.call("other")).toBe("north");
  expect(await host.nextTurn()).toMatchObject({ channel: "other", text: "hi" });
});

test("a mistake in the manifest, the syntax or the loading exits 1 before anything registers, with no stack", async () => {
  const host = await fakeHost();
  for (const [options, message] of [
    [{ golem: { permisions: {} } }, /package\.json: golem: .*"permisions".*"permissions"/],
    [{ files: { "index.ts": "\nexport const tools = [;" } }, /index\.ts:2/],
    [{ files: { "index.ts": '\n\nthrow new Error("no disk");' } }, /index\.ts:3.*no disk/],
  ]) {
    const { exitCode, stderr } = await golem([], { cwd: extension(SOURCE, options), env: host.env });
    expect(stderr).toMatch(message);
    expect(stderr).not.toMatch(/^\s+at /m);
    expect([exitCode, host.registered]).toEqual([1, []]);
  }
});

test("a refusal of the first registration exits 1 with the host's reason, and no channel runs", async () => {
  const cwd = extension(SOURCE, { golem: { channel: { id: "chat", entrypoint: "./index.ts:Greeter" } } });
  for (const status of [400, 401, 409]) {
    const host = await fakeHost({ answer: () => [status, { error: "the reason" }] });
    expect(await golem([], { cwd, env: host.env })).toMatchObject({
      exitCode: 1,
      stdout: "",
      stderr: expect.stringMatching(`^golem: the host answered ${status}: the reason.*$`),
    });
  }
});

test("loopback traffic never takes a proxy", async () => {
  const proxied = [];
  const proxy = await serve((request, response) => response.end(String(proxied.push(request.url))));
  const source = `import type { ToolContext } from "golem-agent-sdk";
export const tools = { peers: async ({ client }: ToolContext) => (await client.extensions()).length };`;
  const env = { HTTP_PROXY: proxy, http_proxy: proxy, NO_PROXY: "", no_proxy: "", NODE_USE_ENV_PROXY: "1" };
  const host = await hostFor(extension(source), { env });
  expect([await host.call("peers"), proxied]).toEqual([1, []]);
});

test("the channel template answers each line of its input, in order", async () => {
  const host = await hostFor();
  host.script("first reply", new Error("down"), "third reply");
  const cwd = temporaryFolder();
  cpSync(join(ROOT, "templates/channel"), cwd, { recursive: true });
  const { printed } = background([], { cwd, env: envFor(host), input: "one\n\ntwo\r\nthree" });
  await eventually(() => expect(printed()).toContain("first reply\nThe turn failed: down\nthird reply\n"));
  expect(host.turns.map(({ text }) => text)).toEqual(["one", "two", "three"]);
});

test("an extension with its own copy of this package is still understood", async () => {
  const own = extension(
    `import { declareError, Provider, tool, ToolError, toolset, UnsupportedFormat } from "golem-agent-sdk";
const Odd = declareError<number>("odd");
export class Model extends Provider { chatStructured(): never { throw new UnsupportedFormat(); } }
export const tools = toolset({
  copy: () => import.meta.resolve("golem-agent-sdk"),
  half: tool({ errors: [Odd], run(n: number) { if (n % 2) throw new Odd("it is odd", n); return n / 2; } }),
});`,
    { golem: { provider: { id: "model", entrypoint: "./index.ts:Model" }, permissions: { deny: ["nothing"] } } },
  );
  const copy = join(own, "node_modules/golem-agent-sdk");
  mkdirSync(copy, { recursive: true });
  for (const part of ["package.json", "bin", "dist"]) cpSync(join(ROOT, part), join(copy, part), { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(copy, "node_modules"));
  const host = await hostFor();
  await launch(host, own);
  expect(await host.call("copy")).toContain(own);
  expect(await host.call("half", { n: 4 })).toBe(2);
  await expect(host.call("half", { n: 3 })).rejects.toMatchObject({ kind: "declared", name: "odd", payload: 3 });
  const structured = { model: "m", messages: [], schema: { name: "s", strict: true, schema: {} } };
  expect(await post(host, "/v1/chat/structured", structured)).toMatchObject({ error: { code: "unsupported_format" } });
});

describe("secrets", () => {
  const env = { SHOP: "k3y-0f-the-Sh0p", DB_PASSWORD: "postgres" };
  const leaky = extension(
    `const key = process.env.SHOP as string;
if (process.env.THROWS) setTimeout(() => { throw new Error("bad " + key + " " + process.env.GOLEM_TOKEN); });
export const tools = {
  print() {
    console.log(key);
    for (const character of key + " done\\n") process.stderr.write(character);
  },
  printWithNul: () => void process.stderr.write("CITY=Lima\\0SHOP=" + key + "\\0\\n"),
  postgres_query: (engine: "postgres") => engine + " at postgres://ada:postgres@db",
};`,
    { golem: { env: { SHOP: { secret: true }, DB_PASSWORD: { secret: true } } } },
  );

  test("what a tool prints reaches the host's output without the secret, even one character at a time or after a NUL", async () => {
    const host = await hostFor();
    const { printed } = await launch(host, leaky, { env });
    await post(host, "/v1/tools/print", {});
    await eventually(() => expect(printed().split("\n").sort()).toEqual(["", "[secret]", "[secret] done"]));
    await host.call("printWithNul");
    await eventually(() => expect(printed()).toContain("SHOP=[secret]"));
  });

  test("an uncaught error ends the process, and shows no secret", async () => {
    const { exitCode, stderr } = await golem([], {
      cwd: leaky,
      env: { ...(await fakeHost()).env, ...env, THROWS: "1" },
    });
    expect([exitCode, stderr]).toEqual([1, expect.stringContaining("bad [secret] [secret]")]);
  });

  test("the inspector lists and runs a tool whose name and schema hold a password that is a plain word", async () => {
    const { get, post: send, follow } = await inspector(leaky, [], { env });
    const { parameters } = await get("tools/postgres_query");
    expect(JSON.stringify(parameters)).toContain('"postgres"');
    const feed = await follow();
    await send("calls", { name: "postgres_query", args: '{"engine":"postgres"}' });
    expect(await feed.step({ name: "postgres_query", status: "done" })).toMatchObject({
      input: '{"engine":"postgres"}',
      output: "postgres at postgres://ada:[secret]@db",
    });
  });
});
