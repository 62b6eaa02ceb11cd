import { cpSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterEach, expect, test } from "vitest";
import { pythonWithSdk } from "../../scripts/python.js";
import { asker } from "../support/asker.js";
import { channelTo } from "../support/chat-projects.js";
import { chatService } from "../support/chat-service.js";
import { python } from "../support/packaging/python.js";
import { temporaryFolder, write } from "../support/project.js";
import { childrenOf, dev, eventually, gone, hostFor, launch } from "../support/running.js";
import { MODEL, startTwin, stopAll } from "./twins.js";

afterEach(stopAll);

async function withPython(host, flags = MODEL) {
  const running = startTwin("python", host, flags);
  await eventually(() =>
    expect(
      host.registrations().map(({ name }) => name),
      running.printed(),
    ).toContain("twin"),
  );
  return host;
}

test("model.ask finds a Python provider through conf.json, and asks in plain chat where it has no schemas", async () => {
  const host = await withPython(await hostFor());
  const conf = { fast_model: { provider: "model", model: "m" }, default_model: { provider: "model", model: "plain" } };
  await launch(host, asker, { env: { HOME: write(temporaryFolder(), { ".golem/conf.json": conf }) } });
  const ask = (options) => host.call("ask", { prompt: "Zoë", options });
  expect(await ask({ system: "Be brief." })).toBe("system:Be brief.|user:Zoë");
  const schema = { type: "object", properties: { asked: { type: "string" } } };
  expect(await ask({ schema })).toEqual({ asked: "Zoë" });
  // In plain chat this model repeats its messages, so the only JSON in its answer is the schema.
  const repeated = { type: "object", description: "Any." };
  expect(await ask({ schema: repeated, tier: "default" })).toMatchObject(repeated);
  expect(await host.callAsModel("look", { type: "image/png", name: "a.png" })).toContain("model:m cannot see the file");
});

test("a channel that finds only a Python provider says what to install for a voice note", async () => {
  const service = await chatService();
  await withPython(await hostFor(channelTo(service), { limits: { restart: 0 } }));
  service.attach("", { name: "voice.ogg", isVoice: true, content: "x".repeat(5e6) });
  expect((await service.shows(/./)).text).toContain("golem install --template openai");
});

test("dev uses an installed Python provider, without its tools, and ends it when stopped", async () => {
  const HOME = temporaryFolder();
  const section = '[tool.golem]\ntools = "twin:tools"\n[tool.golem.provider]\nid = "model"\nentrypoint = "twin:Model"';
  const folder = join(write(join(HOME, ".golem/extensions"), python("twin", section)), "twin");
  cpSync(new URL("twin/twin.py", import.meta.url), join(folder, "twin.py"));
  symlinkSync(dirname(dirname(await pythonWithSdk())), join(folder, ".venv"));
  const session = await dev(asker, ["--model", "model:inspect"], {
    env: { HOME, no_proxy: "127.0.0.1" },
    until: "Model:",
  });
  expect(await session.say("Hello")).toBe("6 tools");

  // Python's SDK does not watch its parent, so it would outlast the SIGKILL that ends a test.
  const providers = childrenOf(session.child.pid).filter(({ command }) => command.includes("twin:Model"));
  if (process.platform === "linux") expect(providers).toHaveLength(1);
  session.child.kill("SIGTERM");
  expect((await session.child).exitCode).toBe(0);
  await gone(...providers.map(({ pid }) => pid));
});
