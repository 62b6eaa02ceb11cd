import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { background, envFor, eventually, gone, hostFor, launch } from "../support/running.js";
import { seededIntegers } from "../support/seeded.js";
import { repeatsIn, witness } from "../support/witness.js";

async function launchWitness() {
  const host = await hostFor();
  const { folder, journal } = witness();
  const started = (id) => eventually(() => expect(journal()).toContain(`started ${id}`));
  return { host, folder, journal, started, ...(await launch(host, folder)) };
}

test("the model is told of the failure, and the conversation goes on with the next process", async () => {
  const { host, folder, journal, started, child } = await launchWitness();
  const turn = host.send("hang id=1");
  await started(1);
  child.kill("SIGKILL");
  expect((await turn).calls).toMatchObject([{ name: "hang", result: expect.stringMatching(/^error: ./) }]);

  await launch(host, folder);
  expect((await host.send("work id=2")).reply).toBe("worked 2");
  expect(journal()).toEqual(["started 1", "started 2"]);
});

test("a typed call is not sent again, though another process is ready to take it", async () => {
  const { host, folder, journal, started, child } = await launchWitness();
  const call = host.call("hang", { id: 1 });
  await started(1);
  await launch(host, folder);
  child.kill("SIGKILL");
  await expect(call).rejects.toMatchObject({ kind: "unavailable", message: expect.stringContaining("may have run") });
  expect(await host.call("work", { id: 2 })).toBe("worked 2");
  expect(journal()).toEqual(["started 1", "started 2"]);
});

test("a call with streams fails, both outputs fail with it, and its input is released", async () => {
  const { host, child } = await launchWitness();
  const stdin = new PassThrough();
  const run = host.tool("copy").start({ id: 1 }, { stdin });
  stdin.write("so far");
  await once(run.stdout, "readable");
  child.kill("SIGKILL");
  const { error, stdout, stdoutError, stderrError } = await run.collect();
  expect([error.kind, stdout.toString()]).toEqual(["unavailable", "so far"]);
  expect([stdoutError, stderrError]).toEqual([expect.any(Error), expect.any(Error)]);
  await eventually(() => expect(stdin.destroyed).toBe(true));
});

test.for(["SIGKILL", "SIGTERM"])("under load, with %s and restarts, no call is lost or run twice", async (signal) => {
  const { host, folder, journal, ...first } = await launchWitness();
  const outcomes = [];
  let busy = true;
  let sent = 0;
  const callers = Array.from({ length: 8 }, async () => {
    while (busy) {
      const id = sent++;
      outcomes.push({ id, outcome: await host.call("work", { id, milliseconds: 20 }).catch((error) => error) });
    }
  });
  const succeeded = () => outcomes.filter(({ id, outcome }) => outcome === `worked ${id}`);
  async function underLoad() {
    const before = succeeded().length;
    await eventually(() => expect(succeeded().length).toBeGreaterThan(before + 20));
  }

  try {
    let { child } = first;
    for (const moment of seededIntegers(3, 0, 100)) {
      await underLoad();
      await sleep(moment);
      child.kill(signal);
      await child;
      ({ child } = await launch(host, folder));
    }
    await underLoad();
  } finally {
    busy = false;
  }
  await Promise.all(callers);

  expect(repeatsIn(journal())).toEqual([]);
  const failed = outcomes.filter(({ id, outcome }) => outcome !== `worked ${id}`);
  for (const { outcome } of failed) expect(outcome).toMatchObject({ kind: "unavailable" });
  const cutShort = failed.filter(({ id }) => journal().includes(`started ${id}`));
  // SIGTERM lets a call that has begun finish.
  expect(cutShort.length > 0).toBe(signal === "SIGKILL");
});

test("a call that outlasts the grace of a SIGTERM is aborted and answered", async () => {
  const { host, journal, started, child } = await launchWitness();
  const answer = host.callAsModel("hang", { id: 1 });
  await started(1);
  child.kill("SIGTERM");
  expect(await answer).toBe("error: the extension is shutting down");
  expect((await child).exitCode).toBe(0);
  expect(journal()).toEqual(["started 1", "aborted 1"]);
});

test("a program that a call started, and the program's own child, end with the extension", async () => {
  const { host, folder, child } = await launchWitness();
  const answer = host.callAsModel("bash", { script: "trap '' TERM; sleep 120 & echo $$ $! > pids; wait" });
  const pids = await eventually(() => /^(\d+) (\d+)\n/.exec(readFileSync(join(folder, "pids"), "utf8")).slice(1));
  // The program may get that far before the extension has finished starting it.
  await host.call("holding");
  child.kill("SIGKILL");
  expect(await answer).toMatch(/^error: /);
  await gone(...pids.map(Number));
});

function descendantsOf(pid) {
  const children = readdirSync(`/proc/${pid}/task`).flatMap(
    (thread) => readFileSync(`/proc/${pid}/task/${thread}/children`, "utf8").match(/\d+/g) ?? [],
  );
  return children.flatMap((child) => [Number(child), ...descendantsOf(child)]);
}

test.runIf(existsSync("/proc/thread-self/children"))("a kill during compilation leaves no compiler", async () => {
  const { child } = background([], { cwd: witness().folder, env: envFor(await hostFor()) });
  const compilers = await eventually(() => {
    const found = descendantsOf(child.pid);
    expect(found.length).toBeGreaterThan(1);
    return found;
  });
  child.kill("SIGKILL");
  await gone(...compilers);
});
