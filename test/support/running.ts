import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { Client } from "golem-agent-sdk";
import { startHost } from "golem-agent-sdk/testing";
import { expect, onTestFinished, vi } from "vitest";
import { golem } from "./project.js";

export function eventually(check, timeout = 30_000) {
  return vi.waitFor(check, { timeout, interval: 25 });
}

/** A host that closes when the test ends. */
export async function hostFor(...folders) {
  const options = typeof folders.at(-1) === "object" ? folders.pop() : {};
  const host = await startHost({ extensions: folders, ...options });
  onTestFinished(() => host.close());
  return host;
}

/** Starts a long-running `golem`, which is killed when the test ends. `printed()` is all of its output so far. */
export function background(args, options = {}) {
  const child = golem(args, options);
  let printed = "";
  for (const output of [child.stdout, child.stderr]) {
    output?.on("data", (chunk) => {
      printed += chunk;
    });
  }
  onTestFinished(() => void child.kill("SIGKILL"));
  return { child, printed: () => printed };
}

/** `golem dev` with its input held open, and a client for its host. It waits until `until` has been printed. */
export async function dev(cwd, args = [], { until = "ready:", ...options } = {}) {
  const running = background(["dev", ...args], { cwd, stdin: "pipe", ...options });
  const shows = (text) => eventually(() => expect(running.printed()).toMatch(text));
  await shows(until);
  const [, url, token] = /GOLEM_URL=(\S+) GOLEM_TOKEN=(\S+)/.exec(running.printed());
  const client = new Client(url, token);
  return { ...running, url, shows, say: (text) => client.send(text, "test", text) };
}

export function envFor(host) {
  return { GOLEM_URL: host.url, GOLEM_TOKEN: host.token };
}

/** Launches an extension as the real host would, with no supervisor, and waits until it has registered. */
export async function launch(host, folder, { args = [], env = {}, limits } = {}) {
  const known = host.registrations().map(({ callback_url }) => callback_url);
  const running = background(args, { cwd: folder, env: { ...envFor(host), ...env }, limits });
  const registration = await eventually(() => {
    const found = host.registrations().find(({ callback_url }) => !known.includes(callback_url));
    if (!found) throw new Error(`it has not registered, and printed: ${running.printed()}`);
    return found;
  });
  return { ...running, registration, url: registration.callback_url };
}

/** Posts to the host's first extension as the host does. A string is sent as it is. */
export async function post(host, path, body, { url = host.registrations()[0].callback_url, headers, signal } = {}) {
  const response = await fetch(url + path, {
    method: "POST",
    headers: { authorization: `Bearer ${host.token}`, ...headers },
    body: typeof body === "string" ? body : JSON.stringify(body),
    signal,
  });
  const text = await response.text();
  return { status: response.status, bytes: Buffer.byteLength(text), ...JSON.parse(text) };
}

/** Waits until a stop has begun. It tries new connections, because one that is already open goes on being answered. */
export function stopsListening(url) {
  return eventually(async () => {
    const socket = connect(new URL(url).port, "127.0.0.1");
    await expect(once(socket, "connect").finally(() => socket.destroy())).rejects.toThrow("ECONNREFUSED");
  });
}

/** A zombie, which a container's first process may never collect, has ended. */
export function isAlive(pid) {
  try {
    process.kill(pid, 0);
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

/** The children of a process's main thread, oldest first. Only Linux tells. */
export function childrenOf(pid) {
  if (process.platform !== "linux") return [];
  const pids = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean).map(Number);
  return pids.flatMap((child) => {
    try {
      return [{ pid: child, command: readFileSync(`/proc/${child}/cmdline`, "utf8") }];
    } catch {
      return [];
    }
  });
}

export function gone(...pids) {
  return eventually(() => {
    const alive = pids.filter(isAlive);
    if (alive.length > 0) throw new Error(`still running: ${alive}`);
  });
}
