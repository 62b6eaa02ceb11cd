import { cpSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { freePort } from "./support/free-port.js";
import { extension, golem, ROOT, temporaryFolder } from "./support/project.js";
import { background, envFor, eventually, hostFor, launch } from "./support/running.js";

function channelOf(members, { env } = {}) {
  const source = `import { Channel, GolemError } from "golem-agent-sdk";
    import { once } from "node:events";
    import { setTimeout as sleep } from "node:timers/promises";
    export class Sample extends Channel { ${members} }
    function ping() { return "pong"; }
    export const tools = [ping];`;
  return extension(source, { golem: { channel: { id: "chat", entrypoint: "./index.ts:Sample" }, env } });
}

const running = (body, options) => channelOf(`async run(client, stop) { ${body} }`, options);

describe("starting", () => {
  test("run has its id, and finds its extension registered", async () => {
    const host = await hostFor();
    const folder = running(
      "console.log(JSON.stringify([this.id, stop.aborted, (await client.extensions())[0].channels]));",
    );
    const { printed } = await launch(host, folder);
    await eventually(() => expect(printed()).toContain('["chat",false,[{"id":"chat"}]]'));
  });

  test("a flag's id wins over the manifest's", async () => {
    const host = await hostFor();
    await launch(host, running('await client.send("c", this.id, "hi");'), {
      args: ["--channel", "other=index:Sample"],
    });
    expect(await host.nextTurn()).toMatchObject({ channel: "other", text: "hi" });
  });

  test("run waits for the host, and is not run again when the host restarts", async () => {
    const port = await freePort();
    const absent = await hostFor({ port });
    const address = { port, token: absent.token };
    await absent.close();
    const { printed } = background([], { cwd: running('console.log("running");'), env: envFor(absent) });
    await eventually(() => expect(printed()).toContain(absent.url));
    expect(printed()).not.toContain("running");
    const first = await hostFor(address);
    await eventually(() => expect(printed()).toContain("running"));
    await first.close();
    const second = await hostFor(address);
    await eventually(() => expect(second.registrations()).toHaveLength(1));
    expect(await second.call("ping")).toBe("pong");
    expect(printed().match(/running/g)).toHaveLength(1);
  });

  test("run does not start when the host refuses the registration", async () => {
    const host = await hostFor();
    const env = { ...envFor(host), GOLEM_TOKEN: "not-the-token" };
    expect(await golem([], { cwd: running('console.log("running");'), env })).toMatchObject({
      exitCode: 1,
      stdout: "",
    });
  });

  test("a class without run is refused before it registers", async () => {
    const host = await hostFor();
    const { exitCode, stderr } = await golem([], { cwd: channelOf("start() {}"), env: envFor(host) });
    expect(stderr).toContain("index.ts:Sample is no channel: give it a run(client, stop) method");
    expect(exitCode).toBe(1);
    expect(host.registrations()).toEqual([]);
  });
});

describe("turns", () => {
  test("a channel follows a turn that calls its own extension's tool", async () => {
    const host = await hostFor();
    host.script({ call: "ping" }, "It said pong.");
    const folder = running(`const turn = await client.postTurn("room/1 #é?", this.id, "ping it");
      for await (const event of client.streamTurn(turn)) console.log(event.type, event.result ?? event.text);`);
    const { printed } = await launch(host, folder);
    await eventually(() => expect(printed()).toContain("log pong\ndone It said pong.\n"));
    expect(host.turns).toMatchObject([{ conversation: "room/1 #é?", channel: "chat", text: "ping it" }]);
  });

  test("a failed turn is a GolemError that the channel can catch", async () => {
    const host = await hostFor();
    host.script(new Error("the model is down"));
    const folder = running(`await client.send("c", this.id, "hi")
      .catch((error) => console.log(error instanceof GolemError, error.message));`);
    const { printed } = await launch(host, folder);
    await eventually(() => expect(printed()).toContain("true the model is down"));
  });

  test("the channel template answers each line of its input, in order", async () => {
    const host = await hostFor();
    host.script("first reply", new Error("down"), "third reply");
    const cwd = temporaryFolder();
    cpSync(join(ROOT, "templates/channel"), cwd, { recursive: true });
    const { printed } = background([], { cwd, env: envFor(host), input: "one\n\ntwo\r\nthree" });
    await eventually(() => expect(printed()).toContain("first reply\nThe turn failed: down\nthird reply\n"));
    expect(host.turns.map(({ text }) => text)).toEqual(["one", "two", "three"]);
  });
});

describe("ending", () => {
  test.for([
    ['run() { throw new Error("lost " + process.env.BOT_KEY); }', /Error: lost \[secret]\n.*index\.ts:4/],
    ['async run() { await sleep(10); throw "lost " + process.env.BOT_KEY; }', /'lost \[secret]'/],
    ["async run() { AbortSignal.abort().throwIfAborted(); }", /.*AbortError/],
  ])("%s exits 1 with the reason", async ([members, reason]) => {
    const host = await hostFor();
    const cwd = channelOf(members, { env: { BOT_KEY: { secret: true } } });
    const { exitCode, stderr } = await golem([], { cwd, env: { ...envFor(host), BOT_KEY: "very-secret" } });
    expect(stderr).toMatch(new RegExp(`channel chat failed: ${reason.source}`));
    expect(stderr).not.toContain("very-secret");
    expect(exitCode).toBe(1);
  });

  test("when run returns, the extension goes on serving", async () => {
    const host = await hostFor();
    const { child, printed } = await launch(host, running('console.log("returning");'));
    await eventually(() => expect(printed()).toContain("returning"));
    expect(await host.call("ping")).toBe("pong");
    child.kill("SIGTERM");
    expect(await child).toMatchObject({ exitCode: 0 });
  });

  test.for([
    ["SIGINT", "cleans up", 'await once(stop, "abort"); await sleep(50); console.log("clean");', "ready\nclean"],
    ["SIGTERM", "cleans up", 'await once(stop, "abort"); await sleep(50); console.log("clean");', "ready\nclean"],
    ["SIGTERM", "is waiting for a turn", 'await client.send("c", this.id, "hi", { signal: stop });', "ready"],
    ["SIGTERM", "ignores stop", "await sleep(1e9);", "ready"],
  ])("%s exits 0 in silence, when run %s", async ([signal, , body, stdout]) => {
    const host = await hostFor();
    host.script(() => new Promise(() => {}));
    const { child, printed } = await launch(host, running(`console.log("ready"); ${body}`));
    await eventually(() => expect(printed()).toContain("ready"));
    child.kill(signal);
    expect(await child).toMatchObject({ exitCode: 0, stdout, stderr: expect.not.stringContaining("failed") });
  });

  test("a failure while cleaning up is reported, and the exit is still 0", async () => {
    const host = await hostFor();
    const folder = running('console.log("ready"); await once(stop, "abort"); throw new Error("no goodbye");');
    const { child, printed } = await launch(host, folder);
    await eventually(() => expect(printed()).toContain("ready"));
    child.kill("SIGTERM");
    expect(await child).toMatchObject({ exitCode: 0, stderr: expect.stringContaining("no goodbye") });
  });
});
