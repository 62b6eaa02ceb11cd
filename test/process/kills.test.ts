import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { expect, test } from "vitest";
import { precompiled } from "../support/in-process.js";
import { killUnderLoad } from "../support/kills-under-load.js";
import { extension } from "../support/project.js";
import { background, envFor, eventually, gone, hostFor, launch } from "../support/running.js";
import { witness } from "../support/witness.js";

await precompiled(witness().folder);

async function launchWitness() {
  const host = await hostFor();
  const { folder, journal } = witness();
  const started = (id) => eventually(() => expect(journal()).toContain(`started ${id}`));
  return { host, folder, journal, started, ...(await launch(host, folder)) };
}

test("at a SIGKILL each running call fails and lets go of what it held, and the next process goes on", async () => {
  const { host, folder, journal, started, child } = await launchWitness();
  const turn = host.send("hang id=1");
  await started(1);
  const stdin = new PassThrough();
  const run = host.tool("copy").start({ id: 2 }, { stdin });
  stdin.write("so far");
  await once(run.stdout, "readable");
  const answer = host.callAsModel("bash", { script: "trap '' TERM; sleep 120 & echo $$ $! > pids; wait" });
  const pids = await eventually(() => /^(\d+) (\d+)\n/.exec(readFileSync(join(folder, "pids"), "utf8")).slice(1));
  // The program may get that far before the extension has finished starting it.
  await host.call("holding");
  child.kill("SIGKILL");

  expect((await turn).calls).toMatchObject([{ name: "hang", result: expect.stringMatching(/^error: ./) }]);
  const { error, stdout, stdoutError, stderrError } = await run.collect();
  expect([error.kind, stdout.toString()]).toEqual(["unavailable", "so far"]);
  expect([stdoutError, stderrError]).toEqual([expect.any(Error), expect.any(Error)]);
  await eventually(() => expect(stdin.destroyed).toBe(true));
  expect(await answer).toMatch(/^error: /);
  await gone(...pids.map(Number));

  await launch(host, folder);
  expect((await host.send("work id=3")).reply).toBe("worked 3");
  expect(journal()).toEqual(["started 1", "started 2", "started 3"]);
});

test("under load, with a SIGKILL and a restart, no call is lost or run twice", () => killUnderLoad("SIGKILL", 1));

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

function descendantsOf(pid) {
  const children = readdirSync(`/proc/${pid}/task`).flatMap(
    (thread) => readFileSync(`/proc/${pid}/task/${thread}/children`, "utf8").match(/\d+/g) ?? [],
  );
  return children.flatMap((child) => [Number(child), ...descendantsOf(child)]);
}

test.runIf(existsSync("/proc/thread-self/children"))("a kill during compilation leaves no compiler", async () => {
  const { child } = background([], {
    cwd: extension("export const tools = { ping: (text: string) => text };"),
    env: envFor(await hostFor()),
  });
  const compilers = await eventually(() => {
    const found = descendantsOf(child.pid);
    expect(found.length).toBeGreaterThan(1);
    return found;
  });
  child.kill("SIGKILL");
  await gone(...compilers);
});
