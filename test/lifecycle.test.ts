import { once } from "node:events";
import { cpSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { Agent, request } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { execa } from "execa";
import { describe, expect, onTestFinished, test } from "vitest";
import { fakeHost, serve } from "./support/fake-host.js";
import { freePort } from "./support/free-port.js";
import { BIN, extension, golem, ROOT, write } from "./support/project.js";
import { background, eventually, gone, hostFor, isAlive, launch, post, stopsListening } from "./support/running.js";

const folder = extension(`import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { ToolContext } from "golem-agent-sdk";
export const tools = {
  pid: () => process.pid,
  block(file: string) {
    console.log("blocking");
    while (!existsSync(file)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);
  },
  async finish(file: string) {
    console.log("finishing");
    while (!existsSync(file)) await sleep(20);
    return "finished";
  },
  hang: ({ signal }: ToolContext) => new Promise(() => { console.log("hanging"); signal.onabort = () => console.log("aborted"); }),
};`);

async function registeredWith(host, args = []) {
  const running = background(args, { cwd: folder, env: host.env });
  const url = await eventually(() => host.registered[0].callback_url);
  return { ...running, url, call: (name, body = {}) => post(host, `/v1/tools/${name}`, body, { url }) };
}

describe("the lease", () => {
  test("it waits for the host, saying so once", async () => {
    const port = await freePort();
    const { printed } = background([], {
      cwd: folder,
      env: { GOLEM_URL: `http://127.0.0.1:${port}`, GOLEM_TOKEN: "t" },
    });
    await eventually(() => expect(printed()).toContain("golem dev"));
    let refusals = 3;
    const host = await fakeHost({ port, answer: () => (refusals-- > 0 ? [503, {}] : undefined) });
    await eventually(() => expect(host.registered).toHaveLength(4));
    expect(printed().match(/waiting for the Golem host at http/g)).toHaveLength(1);
    expect(host.registered[3]).toMatchObject({
      name: "sample",
      callback_url: expect.stringMatching(/^http:\/\/127\.0\.0\.1:\d+$/),
    });
    expect(Object.keys(host.registered[3])).toEqual(["name", "callback_url", "tools"]);
  });

  test.each([400, 401, 409])("a %i at the first registration exits 1 with the host's reason", async (status) => {
    const host = await fakeHost({ answer: () => [status, { error: "the reason" }] });
    const { exitCode, stderr } = await golem([], { cwd: folder, env: host.env });
    expect([exitCode, stderr]).toEqual([
      1,
      expect.stringMatching(`^golem: the host answered ${status}: the reason.*$`),
    ]);
  });

  test("while a tool blocks the event loop, it beats, and registers again on 404", async () => {
    const host = await fakeHost({ answer: (route) => (route === "heartbeat" ? [404, { error: "gone" }] : undefined) });
    const { call, printed } = await registeredWith(host);
    const blocked = call("block", { file: "unblock" });
    await eventually(() => expect(printed()).toContain("blocking"));
    const before = host.registered.length;
    await eventually(() => expect(host.registered).toHaveLength(before + 1));
    expect([host.beats[0], host.registered.at(-1)]).toEqual([{ name: "sample" }, host.registered[0]]);
    write(folder, { unblock: "" });
    expect(await blocked).toMatchObject({ result: "ok" });
  });

  test("loopback traffic never takes a proxy", async () => {
    const proxied = [];
    const proxy = await serve((request, response) => response.end(String(proxied.push(request.url))));
    const source = `import type { ToolContext } from "golem-agent-sdk";
export const tools = { peers: async ({ client }: ToolContext) => (await client.extensions()).length };`;
    const env = { HTTP_PROXY: proxy, http_proxy: proxy, NO_PROXY: "", no_proxy: "", NODE_USE_ENV_PROXY: "1" };
    const host = await hostFor(extension(source), { env });
    expect([await host.call("peers"), proxied]).toEqual([1, []]);
  });
});

describe("stopping", () => {
  test.each(["SIGINT", "SIGTERM"])("%s takes no new calls, lets a running one finish, and exits 0", async (signal) => {
    const host = await fakeHost();
    const { call, child, printed, url } = await registeredWith(host);
    const late = connect(new URL(url).port, "127.0.0.1");
    late.write("POST /v1/tools/pid HTTP/1.1\r\nHost: x\r\n");
    await once(late, "connect");
    const running = call("finish", { file: signal });
    await eventually(() => expect(printed()).toContain("finishing"));
    child.kill(signal);
    await stopsListening(url);
    late.write(`Authorization: Bearer ${host.token}\r\nContent-Length: 0\r\n\r\n`);
    expect(String(await once(late, "data"))).toMatch(/^HTTP\/1.1 503 /);
    late.destroy();
    write(folder, { [signal]: "" });
    expect(await running).toMatchObject({ result: "finished" });
    expect((await child).exitCode).toBe(0);
  });

  test("a call that outlasts the grace is aborted and answered", async () => {
    const { call, child, printed } = await registeredWith(await fakeHost());
    const running = call("hang");
    await eventually(() => expect(printed()).toContain("hanging"));
    process.kill(child.pid, "SIGTERM");
    expect(await running).toMatchObject({ status: 503, error: { message: "the extension is shutting down" } });
    expect(await child).toMatchObject({ exitCode: 0, stdout: "hanging\naborted" });
  });

  async function underLauncher(command, args) {
    const host = await fakeHost();
    const launcher = execa(command, args, { cwd: folder, env: host.env, stdio: "ignore", reject: false });
    const url = await eventually(() => host.registered[0].callback_url);
    const call = (name, body = {}) => post(host, `/v1/tools/${name}`, body, { url });
    const pid = Number((await call("pid")).result);
    onTestFinished(() => isAlive(pid) && process.kill(pid, "SIGKILL"));
    expect(pid).not.toBe(launcher.pid);
    return { launcher, pid, call };
  }
  const throughShell = (...flags) => underLauncher("sh", ["-c", '"$@"; true', "sh", process.execPath, BIN, ...flags]);

  test("it ends with its launcher, even in a blocking call; a detached one stays", async () => {
    const [attached, blocked, detached] = await Promise.all([
      throughShell(),
      throughShell(),
      throughShell("--detached"),
    ]);
    const blocking = blocked.call("block", { file: "never" });
    for (const { launcher } of [detached, attached, blocked]) launcher.kill("SIGKILL");
    await expect(blocking).rejects.toThrow();
    await gone(attached.pid, blocked.pid);
    process.kill(detached.pid, "SIGHUP");
    expect(await detached.call("pid")).toMatchObject({ result: String(detached.pid) });
  });

  test.runIf(process.platform === "linux")("it ends though its launcher was gone before it could look", async () => {
    const options = { cwd: extension("export const tools = { ping: () => 1 };"), env: (await fakeHost()).env };
    const script = '"$@" >printed 2>&1 & echo $!';
    const { stdout } = await execa("sh", ["-c", script, "sh", process.execPath, BIN], { ...options, detached: true });
    const pid = Number(stdout);
    onTestFinished(() => void (isAlive(pid) && process.kill(pid, "SIGKILL")));
    await gone(pid);
    expect(readFileSync(join(options.cwd, "printed"), "utf8")).toBe("");
  });

  test.runIf(process.platform === "linux")("it ends with npm, whose shell stays behind", async () => {
    const { launcher, pid } = await underLauncher("npm", [
      "exec",
      "--offline",
      "-c",
      `node ${JSON.stringify(BIN)}; true`,
    ]);
    launcher.kill("SIGKILL");
    await gone(pid);
  });
});

describe("the callback server", () => {
  /** Sends the headers and no body, and gives the status that comes anyway. */
  async function statusBeforeBody(url, headers) {
    const outgoing = request(`${url}/v1/tools/pid`, { method: "POST", headers, agent: false });
    outgoing.on("error", () => {}).flushHeaders();
    const [response] = await once(outgoing, "response");
    outgoing.destroy();
    return response.statusCode;
  }

  test("a wrong token and a body past the limit are refused before the body comes", async () => {
    const host = await fakeHost();
    const { url, call } = await registeredWith(host);
    const authorization = `Bearer ${host.token}`;
    for (const wrong of ["", "Bearer ", `${authorization}x`, authorization.toUpperCase()]) {
      expect(await statusBeforeBody(url, { authorization: wrong, "content-length": 10 })).toBe(401);
    }
    expect(await statusBeforeBody(url, { authorization, "content-length": 64 * 2 ** 20 + 1 })).toBe(413);

    const nested = (depth) => `{"_meta":${"[".repeat(depth - 1)}${"]".repeat(depth - 1)}}`;
    expect(await call("pid", nested(256))).toMatchObject({ status: 200 });
    expect(await call("pid", nested(257))).toMatchObject({
      status: 400,
      error: { message: expect.stringMatching(/deeper than 256/) },
    });
    expect(await call("pid", { _meta: "[".repeat(1000) })).toMatchObject({ status: 200 });
  });

  test("a chunked body is cut off at the limit", async () => {
    const host = await fakeHost();
    const { url } = await registeredWith(host);
    const headers = { authorization: `Bearer ${host.token}` };
    const outgoing = request(`${url}/v1/tools/pid`, { method: "POST", headers, agent: false }).on("error", () => {});
    outgoing.write(Buffer.alloc(65 * 2 ** 20, " "));
    expect((await once(outgoing, "response"))[0].statusCode).toBe(413);
    outgoing.destroy();
  });

  test("it keeps idle connections longer than the host's 90 s", async () => {
    const { url } = await registeredWith(await fakeHost());
    const agent = new Agent({ keepAlive: true });
    const [response] = await once(request(url, { agent }).end(), "response");
    agent.destroy();
    expect(response.headers["keep-alive"]).toBe("timeout=120");
  });

  test("with no token it warns, and refuses web pages", async () => {
    const { url, call, printed } = await registeredWith(await fakeHost({ token: "" }));
    expect(await call("pid")).toMatchObject({ status: 200 });
    for (const headers of [{ origin: "http://page.test" }, { "sec-fetch-site": "cross-site" }, { host: "page.test" }]) {
      expect(await statusBeforeBody(url, headers)).toBe(403);
    }
    expect(printed()).toContain("GOLEM_TOKEN is not set");
  });
});

test("an extension with its own copy of this package is still understood", async () => {
  const own = extension(
    `import { declareError, Provider, tool, ToolError, toolset, UnsupportedFormat } from "golem-agent-sdk";
const Odd = declareError<number>("odd");
export class Model extends Provider { chatStructured(): never { throw new UnsupportedFormat(); } }
export const tools = toolset({
  copy: () => import.meta.resolve("golem-agent-sdk"),
  half: tool({ errors: [Odd], run(n: number) { if (n % 2) throw new Odd("it is odd", n); return n / 2; } }),
});`,
    { golem: { provider: { id: "model", entrypoint: "./index.ts:Model" }, permissions: { deny: ["nothing"] } } },
  );
  const copy = join(own, "node_modules/golem-agent-sdk");
  mkdirSync(copy, { recursive: true });
  for (const part of ["package.json", "bin", "dist"]) cpSync(join(ROOT, part), join(copy, part), { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(copy, "node_modules"));
  const host = await hostFor();
  await launch(host, own);
  expect(await host.call("copy")).toContain(own);
  expect(await host.call("half", { n: 4 })).toBe(2);
  await expect(host.call("half", { n: 3 })).rejects.toMatchObject({ kind: "declared", name: "odd", payload: 3 });
  const structured = { model: "m", messages: [], schema: { name: "s", strict: true, schema: {} } };
  expect(await post(host, "/v1/chat/structured", structured)).toMatchObject({ error: { code: "unsupported_format" } });
});
