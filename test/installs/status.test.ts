import { describe, expect, test } from "vitest";
import { listAsHost, serve, spawnAsHost } from "../support/packaging/host-launch.js";
import { python } from "../support/packaging/python.js";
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
import { write } from "../support/project.js";
import { hostFor } from "../support/running.js";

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

const setKey = (user, key) => succeeds(user.golem(["config", "greeter", `API_KEY=${key}`]));
test("an extension is followed from its install, through a missing setting and a run, to SIGKILL", async () => {
  const user = withGreeter();
  const bytes = Object.values(snapshot(user.extensions)).reduce((sum, text) => sum + Buffer.byteLength(text), 0);
  const [installed] = (await statusOf(user)).extensions;
  expect(installed).toMatchObject({ name: "greeter", kind: "node", version: "1.0.0", running: false });
  expect(installed).toMatchObject({ tools: [{ name: "greet" }], missingSettings: ["API_KEY"], lastFailure: null });
  expect(installed.bytes / bytes).toBeCloseTo(1, 1);
  expect(await problemsOf(user)).toEqual([expect.stringContaining("run: golem config greeter API_KEY")]);

  const { host, pid, kill } = await serve(user.extensions, { env: { PATH: process.env.PATH, API_KEY: "key" } });
  const tokens = Math.ceil(JSON.stringify(host.registrations()[0].tools[0]).length / 4);
  expect((await succeeds(user.golem(["status"]))).stdout.replace(/[\d.]+ MB/, "1 MB")).toBe(
    `greeter 1.0.0  1 MB, running as process ${pid}\n  tools: greet (about ${tokens} tokens)\n\nNo problems were found.`,
  );
  await kill();
  expect(await statusOf(user)).toMatchObject({ extensions: [{ running: false, lastFailure: null }], problems: [] });
});

test("three failures in a row are a crash loop, which a new setting ends", async () => {
  const user = withGreeter();
  const host = await hostFor();
  const failOnce = () => spawnAsHost(listAsHost(user.extensions)[0], host).closed;
  await setKey(user, "bad-key");
  await failOnce();
  const lastFailure = { reason: expect.stringContaining("refused: ") };
  expect(await statusOf(user)).toMatchObject({ extensions: [{ lastFailure, crashLoop: false }], problems: [] });
  await failOnce();
  await failOnce();
  const { stdout } = await succeeds(user.golem(["status"]));
  expect(stdout).toMatch(/in a crash loop.*last failure.*refused: .*failed 3 times in a row.*golem logs greeter/s);
  expect(stdout).not.toContain("bad-key");

  await setKey(user, "good-key");
  await serve(user.extensions, { host });
  expect(await statusOf(user)).toMatchObject({ extensions: [{ lastFailure, crashLoop: false }], problems: [] });
});

test("128 tools are allowed, and one more is named, as is a tool that two extensions have", async () => {
  const user = withMany();
  expect(await problemsOf(user)).toEqual([]);
  const { stderr } = await succeeds(user.golem(["install", await tarballOf(await built())]));
  expect(stderr).toMatch(/warning: greeter and many each have the tool greet.*warning: The model gets 129 tools/s);
  expect(await problemsOf(user)).toEqual([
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
      expect.stringMatching(/^default_model\.provider is "ehco", which no installed.*Set it to "echo"/),
      expect.stringMatching(/^fast_model\.provider is "openrouter" \(the host's default\)/),
      expect.stringMatching(/^memory\.embedding\.provider is "echo", which has no embed/),
    ]);
  });

  test("a Python provider is taken to have every route", async () => {
    const user = withMany();
    write(user.extensions, python("router", '[tool.golem.provider]\nid = "openrouter"\nentrypoint = "router:Router"'));
    write(user.home, { ".golem/conf.json": `\ufeff${JSON.stringify(settings("echo", "echo"))}\r\n` });
    expect(await problemsOf(user)).toEqual([]);
  });

  test("a conf.json that is broken is named without being quoted", async () => {
    const user = withMany();
    write(user.home, { ".golem/conf.json": '{ "token": hunter2 }' });
    const { stdout } = await succeeds(user.golem(["status"]));
    expect(stdout).toMatch(/^many 1\.0\.0.*conf\.json is not a valid JSON object/s);
    expect(stdout).not.toContain("hunter2");
  });
});
