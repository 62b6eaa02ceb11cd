import { setTimeout as sleep } from "node:timers/promises";
import { startHost } from "golem-agent-sdk/testing";
import { describe, expect, test } from "vitest";
import { BLOCKERS, expectHangToEnd } from "../support/blockers.js";
import { attach, printedAddress } from "../support/devtools.js";
import { fakeHost } from "../support/fake-host.js";
import { precompiled } from "../support/in-process.js";
import { extension, golem, write } from "../support/project.js";
import { background, dev, eventually, hostFor, post } from "../support/running.js";

const blockers = () => precompiled(extension(BLOCKERS));

test("a tool that never yields is named, and past its time limit the process ends", async () => {
  const folder = await blockers();
  const cases = [
    { name: "loop", ending: { exitCode: 1 } },
    { name: "afterAwait", ending: { exitCode: 1 } },
    { name: "promises", ending: { exitCode: 1 } },
    { name: "pattern", ending: { exitCode: 1 } },
    { name: "native", ending: { signal: "SIGKILL" } },
  ];
  const short = { limits: { blocked: 1500 }, time: "1.5 s" };
  await Promise.all(cases.map((one) => expectHangToEnd(folder, { ...one, ...short })));
});

test("a block within the time limit is named, and the call goes on", async () => {
  const folder = await blockers();
  const host = await hostFor(folder, { limits: { blocked: 1000 } });
  const call = host.call("patient");
  await eventually(() => expect(host.output()).toContain("warning: patient has blocked the event loop for 1 s."));
  write(folder, { go: "" });
  expect(await call).toBe("done");
});

describe("it is no hang", () => {
  const limits = { blocked: 2500, heartbeat: 100 };

  async function watched(env) {
    const [host, folder] = [await fakeHost(), await blockers()];
    const running = background([], { cwd: folder, env: { ...host.env, ...env }, limits });
    const url = await eventually(() => host.registered[0].callback_url);
    /** The watchdog's thread sends the beats, so they show for how long it has been looking. */
    function watchedFor(milliseconds) {
      const count = host.beats.length + milliseconds / limits.heartbeat;
      return eventually(() => expect(host.beats.length).toBeGreaterThan(count));
    }
    return { ...running, folder, watchedFor, call: (name) => post(host, `/v1/tools/${name}`, {}, { url }) };
  }

  // A machine that sleeps is the same to the process: its clocks jump, and none of its threads has run.
  test("when the process is stopped", async () => {
    const { child, printed, folder, call, watchedFor } = await watched();
    const waiting = call("waiting");
    await eventually(() => expect(printed()).toContain("waiting"));
    child.kill("SIGSTOP");
    await sleep(limits.blocked + 500);
    child.kill("SIGCONT");
    await watchedFor(600);
    write(folder, { go: "" });
    await waiting;
    expect(await call("patient")).toMatchObject({ result: "done" });
    expect(printed()).not.toContain("blocked");
  });

  test("when a debugger has paused it", async () => {
    const running = await watched({ NODE_OPTIONS: "--inspect=127.0.0.1:0" });
    const client = await attach((await printedAddress(running)).port);
    const paused = running.call("paused");
    const pause = await client.nextPause();
    await running.watchedFor(limits.blocked + 1500);
    expect(await pause.read("6 * 7 + typeof stillHere")).toBe("42string");
    await client.send("Debugger.resume");

    await paused;
    expect(await running.call("ping")).toMatchObject({ result: "pong" });
    expect(running.printed()).not.toContain("blocked");
  });
});

describe("a start that never ends", () => {
  const stuck = (code) =>
    `import { onStart } from "golem-agent-sdk";\n${code}\nexport const tools = { ping: () => 1 };`;
  const NEVER = "await new Promise(() => {});";
  const BUSY = "await new Promise(() => setInterval(() => {}, 1000));";
  const HOOK = "onStart(() => new Promise(() => {}));";

  const SPINNING = 'console.log("spinning"); for (;;);';
  const project = (code) => precompiled(extension(stuck(code)));

  test("each command says so and exits 1, and so does the kit", async () => {
    const env = { GOLEM_URL: (await hostFor()).url };
    for (const { args, code } of [
      { args: ["list"], code: NEVER },
      { args: ["call", "ping"], code: NEVER },
      { args: ["call", "ping"], code: HOOK },
      { args: ["mcp"], code: NEVER },
      { args: [], code: NEVER },
    ]) {
      const { exitCode, stderr } = await golem(args, { cwd: await project(code), env, stdin: "pipe" });
      expect([exitCode, stderr], `golem ${args}`).toEqual([1, expect.stringMatching(/index\.ts.* will never finish/)]);
    }
    for (const code of [NEVER, HOOK])
      await expect(startHost({ extensions: [await project(code)] })).rejects.toThrow("will never finish");
  });

  test("the kit gives up on one that keeps a timer running", async () => {
    const starting = startHost({ extensions: [await project(BUSY)], startTimeout: 500 });
    await expect(starting).rejects.toThrow(/sample .*within 0\.5 s/);
  });

  test("under dev, a newer save replaces it, even if it is the very first", async () => {
    const cwd = await project(SPINNING);
    const { shows, say, printed } = await dev(cwd, [], { until: "spinning" });
    write(cwd, { "index.ts": stuck("") });
    await shows("ready: ping");
    expect(await say("ping")).toBe("1");

    for (const [code, until, version] of [
      [NEVER, "will never finish", "2"],
      [HOOK, "will never finish", "3"],
      [`console.log("busy"); ${BUSY}`, "busy", "4"],
      [SPINNING, "spinning", "5"],
    ]) {
      const before = printed().length;
      write(cwd, { "index.ts": stuck(code) });
      await eventually(() => expect(printed().slice(before)).toContain(until));
      write(cwd, { "index.ts": stuck("").replace("=> 1", `=> ${version}`) });
      await eventually(async () => expect(await say("ping")).toBe(version));
    }
  });
});
