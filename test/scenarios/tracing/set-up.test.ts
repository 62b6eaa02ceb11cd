import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { golem, ROOT, temporaryFolder } from "../../support/project.js";
import { collector } from "../../support/tracing.js";

test("golem call sends the span that waits in a batch, whether a module, --import or --require sets tracing up", async () => {
  const collected = collector();
  const source = `import { setUp } from "./otel.js";
if (!process.env.NODE_OPTIONS) setUp({ isBatched: true });
export const tools = { ping: () => "pong" };`;
  const files = { "early.js": `import { setUp } from "./otel.js"; setUp({ isBatched: true });` };
  const cwd = collected.extension(source, { files });
  for (const [index, NODE_OPTIONS] of ["", "--import ./early.js", "--require ./early.js"].entries()) {
    const { stdout, stderr, exitCode } = await golem(["call", "ping"], { cwd, env: { NODE_OPTIONS } });
    expect([stdout, exitCode]).toEqual(["pong", 0]);
    expect(stderr).not.toMatch(/failed|not sent:/);
    expect(collected.spans().slice(index)).toMatchObject([
      { name: "execute_tool ping", attributes: { "golem.caller": "cli" } },
    ]);
  }
});

test("no tracing code is loaded until a tracer provider is registered", async () => {
  const dist = join(ROOT, "dist");
  // The Vitest plugin's set-up is a bundle of its own, which no launch loads.
  const tracing = readdirSync(dist).filter(
    (name) =>
      name.endsWith(".js") && name !== "vitest-setup.js" && readFileSync(join(dist, name), "utf8").includes("gen_ai."),
  );
  expect(tracing).toHaveLength(1);
  const cwd = collector().extension(`import { tool } from "golem-agent-sdk";
if (process.env.TRACED) (await import("./otel.js")).setUp();
const inner = tool({ run: () => "pong" });
export const tools = { inner, ping: () => inner.call() };`);
  async function loaded(env) {
    // V8 names every script that ran.
    const folder = temporaryFolder();
    expect((await golem(["call", "ping"], { cwd, env: { ...env, NODE_V8_COVERAGE: folder } })).stdout).toBe("pong");
    const reports = readdirSync(folder).map((name) => JSON.parse(readFileSync(join(folder, name), "utf8")));
    const scripts = reports.flatMap(({ result }) => result.map(({ url }) => url));
    return [tracing[0], "@opentelemetry"].filter((part) => scripts.some((url) => url.includes(part)));
  }
  expect(await loaded({})).toEqual([]);
  expect(await loaded({ TRACED: "1" })).toEqual([tracing[0], "@opentelemetry"]);
});
