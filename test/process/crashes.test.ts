import { once } from "node:events";
import { rmSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { precompiled } from "../support/in-process.js";
import { extension, write } from "../support/project.js";
import { dev, eventually, hostFor, launch, post } from "../support/running.js";

const folder = await precompiled(
  extension(`import { once } from "node:events";
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { onStop } from "golem-agent-sdk";
onStop(() => console.log("the stop hook ran"));
let lives = 2;
export const tools = {
  async bystander() { console.log("standing by"); while (!existsSync("go")) await sleep(20); return "done"; },
  reject() { void Promise.reject(new Error("x")); },
  rejectLater() { setTimeout(() => Promise.reject("x"), 50); },
  throwLater() { setTimeout(() => { throw new Error("boom"); }); },
  quit() { process.exit(7); },
  quitAtThirdCall() { if (lives-- === 0) process.exit(7); },
  ping: () => "pong",
  async flood() {
    const megabyte = "x".repeat(1 << 20);
    for (let count = 0; count < 8; count++) if (!process.stdout.write(megabyte)) await once(process.stdout, "drain");
    console.log("\\nthe next line");
  },
};`),
);

/** The extension with no supervisor, and a call that runs until `release`. */
async function withBystander(limits) {
  const host = await hostFor();
  rmSync(join(folder, "go"), { force: true });
  const running = await launch(host, folder, { limits });
  const shows = (text) => eventually(() => expect(running.printed()).toMatch(text));
  const bystander = post(host, "/v1/tools/bystander", {});
  await shows("standing by");
  return { ...running, host, shows, bystander, release: () => write(folder, { go: "" }) };
}

test("an unhandled rejection is only logged, and a throw from a timer stops in good order with status 1", async () => {
  const { host, child, shows, bystander, release, printed } = await withBystander();
  for (const name of ["reject", "rejectLater"]) {
    await host.call(name);
    await shows(new RegExp(`error: .*unhandled rejection in (code left running by )?${name}: (Error: x|'x')`));
  }
  expect(await host.call("ping")).toBe("pong");
  expect(printed()).not.toContain("the stop hook ran");

  await host.call("throwLater");
  await shows("uncaught error in code left running by throwLater: Error: boom");
  release();
  expect([(await bystander).result, (await child).exitCode]).toEqual(["done", 1]);
  expect(printed()).toContain("the stop hook ran");
});

test("after a throw from a timer, a call that outlasts the grace gets a 503", async () => {
  const { host, bystander } = await withBystander({ shutdownGrace: 100 });
  await host.call("throwLater");
  expect((await bystander).status).toBe(503);
});

test("at process.exit() in a tool, every running call gets a 503 that names it", async () => {
  const { host, child, bystander, printed } = await withBystander();
  const cause = "process.exit(7) was called in quit";
  const told = { status: 503, error: { message: `the extension has ended: ${cause}` } };
  expect([await post(host, "/v1/tools/quit", {}), await bystander]).toMatchObject([told, told]);
  expect([(await child).exitCode, printed()]).toEqual([7, expect.stringContaining(cause)]);
});

test("calls that had finished when another ended the process keep their answers", async () => {
  const host = await hostFor();
  const { child, url } = await launch(host, folder);
  const request = (name) =>
    `POST /v1/tools/${name} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer ${host.token}\r\nContent-Length: 0\r\n\r\n`;
  const sockets = [];
  while (sockets.length < 3) {
    const socket = connect(new URL(url).port, "127.0.0.1");
    socket.write(request("ping"));
    await once(socket, "data");
    sockets.push(socket.pause());
  }
  // While it is stopped the requests pile up, so it takes all three in one turn of its event loop, in any order.
  child.kill("SIGSTOP");
  for (const socket of sockets) await new Promise((resolve) => socket.write(request("quitAtThirdCall"), resolve));
  child.kill("SIGCONT");
  const answers = await Promise.all(sockets.map((socket) => text(socket)));
  expect(answers.map((answer) => answer.split(" ")[1]).sort()).toEqual(["200", "200", "503"]);
});

test("the kit and dev say what ended the extension, and cut a line that is endless", async () => {
  const host = await hostFor(folder);
  const { shows, say, printed } = await dev(folder);
  await say("flood");
  await shows("the next line");
  await host.call("flood");
  await eventually(() => expect(host.output()).toContain("the next line"));
  for (const output of [printed(), host.output()]) expect(output.length).toBeLessThan(100_000);

  for (const { name, status, said } of [
    { name: "quit", status: 7, said: /exited with .*7.*process\.exit\(7\) was called in quit/s },
    { name: "throwLater", status: 1, said: /exited with .*1.*boom/s },
  ]) {
    await host.callAsModel(name);
    await eventually(() => expect(host.call("ping")).rejects.toThrow(said));
    expect(await host.callAsModel("ping")).toMatch(said);
    await host.restart();
    expect(await host.call("ping")).toBe("pong");

    await say(name);
    await shows(new RegExp(`exited with [^.]*${status}\\.`));
    await eventually(async () => expect(await say("ping")).toBe("pong"));
  }
});
