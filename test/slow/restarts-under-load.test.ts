import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { Client } from "golem-agent-sdk";
import { expect, onTestFinished, test } from "vitest";
import { freePort } from "../support/free-port.js";
import { precompiled } from "../support/in-process.js";
import { killUnderLoad } from "../support/kills-under-load.js";
import { write } from "../support/project.js";
import { background, envFor, eventually } from "../support/running.js";
import { seededIntegers } from "../support/seeded.js";
import { atRest, repeatsIn, witness } from "../support/witness.js";

test.for(["SIGKILL", "SIGTERM"])("under load, with %s and restarts, no call is lost or run twice", (signal) =>
  killUnderLoad(signal, 3),
);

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
