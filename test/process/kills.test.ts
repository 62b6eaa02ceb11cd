import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { Client } from "golem-agent-sdk";
import { expect, onTestFinished, test } from "vitest";
import { freePort } from "../support/free-port.js";
import { precompiled } from "../support/in-process.js";
import { extension, write } from "../support/project.js";
import { background, envFor, eventually, gone, hostFor, launch } from "../support/running.js";
import { seededIntegers } from "../support/seeded.js";
import { atRest, repeatsIn, witness } from "../support/witness.js";

await precompiled(witness().folder);

async function launchWitness(limits) {
  const host = await hostFor();
  const { folder, journal } = witness();
  const started = (id) => eventually(() => expect(journal()).toContain(`started ${id}`));
  return { host, folder, journal, started, ...(await launch(host, folder, { limits })) };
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
  const { host, journal, started, child } = await launchWitness({ shutdownGrace: 100 });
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

const TOKEN = "the-token-of-every-host";

const CHATTER = `
import { existsSync } from "node:fs";
import { type Client, GolemError } from "golem-agent-sdk";

export class Chatter {
  async run(client: Client) {
    let next = 0;
    async function chat() {
      while (!existsSync("enough")) {
        const id = next++;
        const outcome = await client.send("c" + id, "chatter", "work milliseconds=30 id=" + id).then(
          (reply) => ({ reply }),
          (error) => ({ failure: error instanceof GolemError ? "GolemError" : String(error) }),
        );
        console.log(JSON.stringify({ id, ...outcome }));
        // Pausing only while the tool is away keeps every loop inside a turn at the moment of a kill.
        if (!("reply" in outcome) || !outcome.reply.startsWith("worked")) await sleep(100);
      }
    }
    await Promise.all(Array.from({ length: 8 }, chat));
    console.log("sent " + next);
  }
}`;

async function startHostProcess(port, requests) {
  const script = fileURLToPath(new URL("host-process.js", import.meta.url));
  const child = execa(process.execPath, [script, String(port), TOKEN], { reject: false });
  onTestFinished(() => void child.kill("SIGKILL"));
  let printed = "";
  child.stdout.on("data", (chunk) => {
    printed += chunk;
  });
  const url = await eventually(() => /listening at (\S+)\n/.exec(printed)[1]);
  async function kill() {
    child.kill("SIGKILL");
    requests.push(...(await child).stdout.split("\n"));
  }
  return { url, token: TOKEN, kill };
}

test("a host that is killed and restarted under load gets no turn twice, and every send ends once", async () => {
  const requests = [];
  const port = await freePort();
  let host = await startHostProcess(port, requests);
  const { folder, journal } = witness({
    more: CHATTER,
    golem: { channel: { id: "chatter", entrypoint: "./index.ts:Chatter" } },
  });
  const { child, printed } = background([], {
    cwd: await precompiled(folder),
    env: envFor(host),
    limits: { heartbeat: 200 },
  });
  const outcomes = () => [...printed().matchAll(/^\{"id".*\n/gm)].map(([line]) => JSON.parse(line));
  const worked = () => outcomes().filter(({ id, reply }) => reply === `worked ${id}`).length;
  async function underLoad() {
    const before = worked();
    await eventually(() => expect(worked(), printed().slice(-500)).toBeGreaterThan(before + 20));
  }

  const moments = seededIntegers(4, 0, 400);
  for (const [uptime, downtime] of [moments.slice(0, 2), moments.slice(2)]) {
    await underLoad();
    await sleep(uptime);
    await host.kill();
    await sleep(downtime);
    host = await startHostProcess(port, requests);
  }
  await underLoad();
  write(folder, { enough: "" });
  const sent = Number(await eventually(() => /^sent (\d+)\n/m.exec(printed())[1]));
  const [{ callback_url }] = await new Client(host.url, TOKEN).extensions();
  await host.kill();

  const ids = outcomes().map(({ id }) => id);
  expect(ids.toSorted((a, b) => a - b)).toEqual([...Array(sent).keys()]);
  const posts = requests.filter((line) => /^POST .*\/turns$/.test(line));
  expect(repeatsIn(posts)).toEqual([]);
  expect(repeatsIn(journal())).toEqual([]);
  for (const { id, reply, failure } of outcomes()) {
    // A new host does not know the tool until the next beat, and its built-in provider says so.
    if (failure) expect(failure).toBe("GolemError");
    else expect(reply).toMatch(new RegExp(`^worked ${id}$|There are no tools yet`));
  }
  const lostInFlight = outcomes().filter(
    ({ id, failure }) => failure && posts.some((line) => line.includes(`/c${id}/`)),
  );
  expect(lostInFlight).not.toEqual([]);

  await atRest({ url: callback_url, token: TOKEN }, { ownProcess: true });
  child.kill("SIGTERM");
  expect((await child).exitCode).toBe(0);
});
