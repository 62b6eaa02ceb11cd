import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { channelTo } from "../support/chat-projects.js";
import { chatService } from "../support/chat-service.js";
import { freePort } from "../support/free-port.js";
import { backgroundHere, latestExtension } from "../support/in-process.js";
import { lastText, worker } from "../support/later-work.js";
import { ROOT, temporaryFolder, write } from "../support/project.js";
import { eventually, post } from "../support/running.js";
import { killableWork, killsThroughEvents } from "./killable-work.js";

test.each([
  // The extension stores an event, binds it to a channel, and removes it.
  ["worker", 6],
  // The channel saves it when it is stored, about to be posted, posted, answered, sent, and done.
  ["chat-bridge", 12],
])(
  "an event with no key runs once, whichever step of %s a SIGKILL comes just before or after",
  async (victim, moments) => {
    const { service, host, killAfter, settle } = await killableWork();
    host.script(...Array(20).fill(lastText));
    let moment = 1;
    for (; ; moment++) {
      killAfter(victim, moment);
      await host.callAsModel("wake", { text: `m${moment}.` });
      const kills = await settle();
      // Killed before it had stored the event, the extension never said that it had.
      const count = victim === "worker" && moment === 1 ? 0 : 1;
      expect(
        host.turns.filter(({ text }) => text.includes(`m${moment}.`)),
        `moment ${moment}`,
      ).toHaveLength(count);
      expect(service.texts().some((text) => text.includes(`m${moment}.`))).toBe(count > 0);
      if (kills === 0) break;
    }
    expect(moment).toBe(moments + 1);
  },
  180_000,
);

test("a task runs at most once, and its chat learns how it ended once, whichever step a SIGKILL comes at", async () => {
  const { service, host, killAfter, settle } = await killableWork();
  let moment = 1;
  const step = (messages) =>
    lastText(messages) === "Go." ? { call: "quick", args: { name: `m${moment}` } } : lastText(messages);
  host.script(...Array(100).fill(step));
  for (; ; moment++) {
    const before = service.sent.length;
    const said = () => service.texts().slice(before);
    killAfter("worker", moment);
    service.write("Go.");
    await eventually(() => expect(said()).not.toEqual([]));
    const kills = await settle();
    killAfter("worker", -1);
    const runs = (await host.call("runs")).filter((name) => name === `m${moment}`).length;
    const endings = said().filter((text) => text.includes("has ended"));
    if (moment === 1) expect([said(), runs]).toEqual([[expect.stringMatching(/^error: /)], 0]);
    else expect([endings.length, runs], `moment ${moment}`).toEqual([1, moment === 2 ? 0 : 1]);
    if (kills === 0) break;
  }
  expect(moment).toBeGreaterThan(10);
}, 180_000);

test("events run once and in order, through kills of the extension and the channel at seeded moments", async () => {
  expect(await killsThroughEvents(16)).toBeGreaterThan(8);
}, 180_000);

test.each(["early", "late"])(
  "an event runs once or is told as lost, whichever step a host whose turns begin %s is killed at",
  async (when) => {
    const [service, port] = [await chatService(), await freePort()];
    const cwd = write(temporaryFolder(), { plan: "-1", ran: "" });
    const address = { url: `http://127.0.0.1:${port}`, token: "token" };
    const installed = { hostStartedAt: 0 };
    let child = null;
    let isOver = false;
    let kills = 0;
    const hosting = (async () => {
      for (; !isOver; kills++) {
        child = execa(process.execPath, [join(ROOT, "test/slow/killable-host.js"), String(port)], {
          cwd,
          reject: false,
        });
        await child;
        // The real host takes over a second to start again.
        installed.hostStartedAt = Date.now() + 1001;
        await new Promise((resolve) => setTimeout(resolve, 1001));
      }
    })();
    onTestFinished(() => {
      isOver = true;
      child.kill();
      return hosting;
    });
    const options = { isAlone: true, installed, limits: { heartbeat: 100, eventBurst: 10 } };
    await backgroundHere(address, channelTo(service), options).started;
    await backgroundHere(address, worker, options).started;
    const { callbackUrl: url } = latestExtension();

    const outcomes = [];
    for (let moment = 1; kills === moment - 1; moment++) {
      const conversation = `chat:${when}-${moment}`;
      writeFileSync(join(cwd, "plan"), String(moment));
      await post(address, "/v1/tools/wake", { text: `m${moment}.`, options: { conversation } }, { url });
      const { text } = await service.shows(`m${moment}\\.`);
      const runs = readFileSync(join(cwd, "ran"), "utf8")
        .split("\n")
        .filter((line) => line === conversation).length;
      outcomes.push(`${text.startsWith("Golem was stopped") ? "lost" : "answered"} ${runs}`);
    }
    // Only a turn that the host had begun is lost, and none runs twice.
    expect(new Set(outcomes)).toEqual(new Set(["answered 1", "lost 0", "lost 1"]));
    expect(service.sent).toHaveLength(outcomes.length);
  },
  180_000,
);
