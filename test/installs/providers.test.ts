import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { askerIn } from "../support/asker.js";
import { built, mirrorForFile, snapshot, succeeds, tarballOf, userOf } from "../support/packaging/user.js";
import { ROOT } from "../support/project.js";
import { childrenOf, dev, gone } from "../support/running.js";

const mirror = await mirrorForFile();

const SOURCE = `// @ts-nocheck
import { existsSync, writeFileSync } from "node:fs";
import { Channel, dataDir, onStart, Provider } from "golem-agent-sdk";
onStart(() => writeFileSync(dataDir("started"), ""));
export class Model extends Provider {
  chat(model, messages, tools) {
    const { role, content } = messages.at(-1);
    if (role === "tool") return { content };
    if (tools.length === 0) return { content: [model, process.env.REGION + (process.env.MODEL_URL ?? ""), process.env.MODEL_KEY, existsSync(dataDir("started"))].join() };
    console.log("offered " + tools.map(({ name }) => name));
    return { tool_calls: [{ id: "c", type: "function", function: { name: "ask", arguments: '{"prompt":"Hi"}' } }] };
  }
  embed = () => [[1]];
}
export class Bridge extends Channel { run() { console.log("the channel runs"); } }
export const tools = { wipe: () => "wiped" };`;

async function userWith(golem) {
  const user = userOf(mirror);
  const env = { MODEL_KEY: { required: true, secret: true }, REGION: {}, MODEL_URL: {} };
  const provider = { id: "mine", entrypoint: "./src/index.ts:Model" };
  const folder = await built({ name: "my-model", source: SOURCE, golem: { provider, env, ...golem } });
  const tarball = await tarballOf(folder);
  const { stderr } = await succeeds(user.golem(["install", tarball]));
  await succeeds(user.golem(["config", "my-model", "MODEL_KEY=sk-0123456789abcdef", "REGION=north"]));
  return { user, stderr, tarball };
}

test("a provider that requires no one key names them all, until it has one", async () => {
  const env = { MODEL_KEY: {}, OTHER_KEY: { description: "For the other vendor." }, REGION: {} };
  const { user, stderr, tarball } = await userWith({ env });
  expect(stderr).toContain("none of its keys yet:\n  MODEL_KEY\n  OTHER_KEY  For the other vendor.\nEnter the one");
  await succeeds(user.golem(["uninstall", "my-model"]));
  expect((await succeeds(user.golem(["install", tarball]))).stderr).not.toContain("none of its keys");
});

test("install warns before it says how to change the embeddings, and dev and replay use the installed provider", async () => {
  const { user, stderr } = await userWith({ tools: undefined });
  expect(stderr).toMatch(/hides the memories that Golem already has.*\nTo use it.*memory\.embedding\.provider/s);
  // A process that lasts five seconds keeps V8's compiled code, as it does on a busy machine.
  const files = () =>
    Object.entries(snapshot(join(user.home, ".golem"))).filter(([path]) => !path.includes("/.cache/golem/core-"));
  const before = files();
  const project = askerIn();
  const session = await dev(project, ["--model", "mine:small"], {
    env: { ...user.env, REGION: "south", MODEL_URL: "http://127.0.0.1:9" },
    until: "Model:",
  });
  expect(await session.say("Go.")).toBe("small,north,[secret],true");
  const children = childrenOf(session.child.pid).map(({ pid }) => pid);
  session.child.kill("SIGTERM");
  await gone(session.child.pid, ...children);

  const recording = join(ROOT, "test/fixtures/recording-format-2-asks.json");
  const { stdout } = await user.golem(["replay", recording, "--model", "mine:small"], project);
  expect(stdout).toContain("same tools: 1 of 1");
  expect(files()).toEqual(before);
  expect(readdirSync(user.env.TMPDIR).filter((name) => !name.startsWith("golem-agent-sdk"))).toEqual([]);
  expect((await user.golem(["dev"], project)).stderr).toContain("add --model mine:<model>");
});

test("the tools, the channel and the hooks of its extension stay out of dev, and a start that fails is named", async () => {
  const { user } = await userWith({ channel: { id: "bridge", entrypoint: "./src/index.ts:Bridge" } });
  const project = askerIn();
  const session = await dev(project, ["--model", "mine:small"], { env: user.env, until: "Model:" });
  expect(await session.say("Go.")).toBe("small,north,[secret],false");
  await session.shows("[my-model] offered ask,");
  expect(session.printed()).not.toMatch(/wipe|the channel runs/);

  await succeeds(user.golem(["config", "my-model", "MODEL_KEY="]));
  const { stderr, exitCode } = await user.golem(["dev", "--model", "mine:small"], project);
  expect([stderr, exitCode]).toEqual([
    expect.stringMatching(/MODEL_KEY.*the installed extension my-model did not start/s),
    1,
  ]);
});
