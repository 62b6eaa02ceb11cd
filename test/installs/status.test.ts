import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, test } from "vitest";
import { chatExtension, chatService, OWNER } from "../support/chat-service.js";
import { listAsHost, serve, spawnAsHost } from "../support/packaging/host-launch.js";
import { python } from "../support/packaging/python.js";
import { SDK } from "../support/packaging/sdk.js";
import {
  built,
  GREET,
  mirrorForFile,
  problemsOf,
  snapshot,
  statusOf,
  succeeds,
  tarballOf,
  usersWith,
} from "../support/packaging/user.js";
import { extension, ROOT, temporaryFolder, write } from "../support/project.js";
import { eventually, hostFor, launch, post } from "../support/running.js";

const mirror = await mirrorForFile();
const withGreeter = await usersWith(mirror, {
  source: `// @ts-nocheck\nif (process.env.API_KEY === "bad-key") throw new Error("refused: bad-key");\n${GREET}`,
  golem: { env: { API_KEY: { required: true, secret: true } } },
});
const withMany = await usersWith(mirror, {
  name: "many",
  source: `import { tool } from "golem-agent-sdk";
const names = ["greet", ...Array.from({ length: 123 }, (_, index) => "tool" + index)];
export const tools = names.map((name) => tool({ name, description: "One of many.", input: { type: "object" }, run: () => 1 }));
export class Echo { chat() { return { role: "assistant", content: "echo" }; } }`,
  golem: { provider: { id: "echo", entrypoint: "./src/index.ts:Echo" } },
});

const plainServer = pathToFileURL(join(ROOT, "test/support/mcp-servers/plain-server.js"));
const withParts = await usersWith(mirror, {
  name: "parts",
  source: `// @ts-nocheck
import { existsSync } from "node:fs";
import { log, schedule, toolset } from "golem-agent-sdk";
const check = (error) => { if (!existsSync(process.env.WORKS)) throw new Error(error); };
schedule("tick", "* * * * * *", () => check("no tock"));
export class Model { chat() { check("refused " + process.env.API_KEY); return { role: "assistant", content: "hi" }; } }
export class Line { async run() { for (let count = 0; count < 5; count++) log.warn("no signal"); await new Promise(() => {}); } }
export const tools = toolset({ grow: () => tools.add({ greet: () => 1 }) });`,
  dependencies: Object.fromEntries(
    ["croner", "execa", "mime", "undici", ...SDK.golemRuntime.mcp].map((name) => [name, SDK.dependencies[name]]),
  ),
  golem: {
    provider: { id: "model", entrypoint: "./src/index.ts:Model" },
    channel: { id: "line", entrypoint: "./src/index.ts:Line" },
    env: { API_KEY: { secret: true }, WORKS: {} },
    mcpServers: {
      flaky: { command: "node", args: ["-e", `fs.statSync(process.env.WORKS); import("${plainServer}")`] },
    },
  },
});

const STOPPED = expect.stringContaining("Golem is not running");
const setKey = (user, key) => succeeds(user.golem(["config", "greeter", `API_KEY=${key}`]));
test("an extension is followed from its install, through a missing setting and a run, to SIGKILL", async () => {
  const user = withGreeter();
  const bytes = Object.values(snapshot(user.extensions)).reduce((sum, text) => sum + Buffer.byteLength(text), 0);
  const [installed] = (await statusOf(user)).extensions;
  expect(installed).toMatchObject({ name: "greeter", kind: "node", version: "1.0.0", running: false });
  expect(installed).toMatchObject({ tools: [{ name: "greet" }], missingSettings: ["API_KEY"], lastFailure: null });
  expect(installed.bytes / bytes).toBeCloseTo(1, 1);
  expect(await problemsOf(user)).toEqual([STOPPED, expect.stringContaining("run: golem config greeter API_KEY")]);

  const { host, pid, kill } = await serve(user.extensions, { env: { PATH: process.env.PATH, API_KEY: "key" } });
  const tokens = Math.ceil(JSON.stringify(host.registrations()[0].tools[0]).length / 4);
  expect((await succeeds(user.golem(["status"]))).stdout.replace(/[\d.]+ MB/, "1 MB")).toBe(
    `greeter 1.0.0  1 MB, running as process ${pid}\n  tools: greet (about ${tokens} tokens)\n\nNo problems were found.`,
  );
  await kill();
  expect(await problemsOf(user)).toEqual([expect.stringMatching(/^greeter has crashed: it was killed/)]);
});

test("a failed start is a problem and three are a crash loop, which a new setting ends", async () => {
  const user = withGreeter();
  const host = await hostFor();
  const failOnce = () => spawnAsHost(listAsHost(user.extensions)[0], host).closed;
  await setKey(user, "bad-key");
  await failOnce();
  const lastFailure = { reason: expect.stringContaining("refused: ") };
  expect(await statusOf(user)).toMatchObject({ extensions: [{ lastFailure, crashLoop: false }] });
  expect(await problemsOf(user)).toEqual([expect.stringMatching(/^greeter failed to start: .*refused: /)]);
  await failOnce();
  await failOnce();
  const { stdout } = await succeeds(user.golem(["status"]));
  expect(stdout).toMatch(/in a crash loop.*failed 3 times in a row: .*refused: .*golem logs greeter/s);
  expect(stdout.match(/refused: /g)).toHaveLength(1);
  expect(stdout).not.toContain("bad-key");

  await setKey(user, "good-key");
  await serve(user.extensions, { host });
  expect(await statusOf(user)).toMatchObject({ extensions: [{ lastFailure, crashLoop: false }], problems: [] });
});

/** Every teller has had its say, or has given way to another. */
const allTold = (user) => eventually(() => expect(readdirSync(join(user.stateOf("greeter"), "notices"))).toEqual([]));

test("a crash loop is told once to a chat that starts later, also when the extension's SDK is what is broken", async () => {
  const [user, host, service] = [withGreeter(), await hostFor(), await chatService()];
  const [greeter] = listAsHost(user.extensions);
  const release = readdirSync(greeter.folder).find((name) => name.startsWith("release-"));
  await setKey(user, "good-key");
  rmSync(join(greeter.folder, release, "node_modules/golem-agent-sdk/dist"), { recursive: true });
  for (let start = 0; start < 5; start++) await spawnAsHost(greeter, host).closed;
  await launch(host, chatExtension(service));
  await allTold(user);
  await spawnAsHost(greeter, host).closed;
  await allTold(user);
  expect(service.sent).toMatchObject([
    {
      chat: `dm-${OWNER}`,
      text: expect.stringMatching(/^greeter has failed 5 times.*Cannot find.*upgrade greeter --force/s),
    },
  ]);
});

test("the host's refusal of a tool that two extensions have is one problem, and of any other tool a failed start", async () => {
  const user = withGreeter();
  await setKey(user, "good-key");
  const host = await hostFor(extension(GREET));
  await spawnAsHost(listAsHost(user.extensions)[0], host).closed;
  expect(await problemsOf(user)).toEqual([expect.stringMatching(/^greeter failed to start: the host answered 409/)]);
  expect((await problemsOf(withMany(user))).filter((problem) => /greeter/.test(problem))).toEqual([
    expect.stringMatching(/^greeter and many each have the tool greet/),
  ]);
});

test("a provider, an MCP server, a channel and a schedule that keep failing are problems, as is a refused change", async () => {
  const user = withParts();
  const works = join(temporaryFolder(), "works");
  await succeeds(user.golem(["config", "parts", "API_KEY=key-of-the-provider", `WORKS=${works}`]));
  const { host } = await serve(user.extensions, { host: await hostFor(extension(GREET)) });
  const url = host.registrations().find(({ name }) => name === "parts").callback_url;
  const ask = (path) => post(host, path, { model: "m", messages: [] }, { url });
  for (const path of ["/v1/chat", "/v1/chat/structured"]) for (let count = 0; count < 3; count++) await ask(path);
  const problems = async () => (await problemsOf(user)).sort();
  const channel = expect.stringMatching(/^The channel line of parts keeps failing: .*no signal/);
  await eventually(async () =>
    expect(await problems()).toEqual([
      expect.stringMatching(/^An MCP server of parts is not running.*MCP server "flaky"/),
      channel,
      expect.stringMatching(/^The provider of parts has failed 3 chat requests in a row.*: refused \[secret\]/),
      expect.stringMatching(/^The schedule tick of parts has failed \d+ times.*no tock/),
    ]),
  );
  write(join(works, ".."), { works: "" });
  await ask("/v1/chat");
  await eventually(async () => expect(await problems()).toEqual([channel]));
  await expect(host.call("grow")).rejects.toThrow("409");
  expect(await problems()).toEqual([channel, expect.stringMatching(/^parts could not give Golem a change .*409/)]);
});

test("128 tools are allowed, and one more is named, as is a tool that two extensions have", async () => {
  const user = withMany();
  expect(await problemsOf(user)).toEqual([STOPPED]);
  const { stderr } = await succeeds(user.golem(["install", await tarballOf(await built())]));
  expect(stderr).toMatch(/warning: greeter and many each have the tool greet.*warning: The model gets 129 tools/s);
  expect(await problemsOf(user)).toEqual([
    STOPPED,
    expect.stringMatching(/^greeter and many each have the tool greet,.*Uninstall one/),
    expect.stringMatching(/^The model gets 129 tools.*many has 124/),
  ]);
});

describe("the host's model settings", () => {
  const settings = (chat, fast, embedding) => ({
    default_model: { provider: chat },
    fast_model: { provider: fast },
    memory: { embedding: { provider: embedding } },
  });

  test("a provider that nobody offers is named, also as the host's default, and so is one without the route", async () => {
    const user = withMany();
    write(user.home, { ".golem/conf.json": settings("ehco", undefined, "echo") });
    expect(await problemsOf(user)).toEqual([
      STOPPED,
      expect.stringMatching(/^default_model\.provider is "ehco", which no installed.*Set it to "echo"/),
      expect.stringMatching(/^fast_model\.provider is "openrouter" \(the host's default\)/),
      expect.stringMatching(/^memory\.embedding\.provider is "echo", which has no embed/),
    ]);
  });

  test("a Python provider is taken to have every route", async () => {
    const user = withMany();
    write(user.extensions, python("router", '[tool.golem.provider]\nid = "openrouter"\nentrypoint = "router:Router"'));
    write(user.home, { ".golem/conf.json": `\ufeff${JSON.stringify(settings("echo", "echo"))}\r\n` });
    expect(await problemsOf(user)).toEqual([STOPPED]);
  });

  test("a conf.json that is broken is named without being quoted", async () => {
    const user = withMany();
    write(user.home, { ".golem/conf.json": '{ "token": hunter2 }' });
    const { stdout } = await succeeds(user.golem(["status"]));
    expect(stdout).toMatch(/^many 1\.0\.0.*conf\.json is not a valid JSON object/s);
    expect(stdout).not.toContain("hunter2");
  });
});
