import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { unchanging } from "./in-process.js";
import { extension, withPackages } from "./project.js";

/** Tools that last until `finish` is called, and tools that wake the agent. `runs` gives what has run, across restarts. */
export const WORKER_SOURCE = `
import { appendFileSync, existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { agent, Client, dataDir, type ToolContext, ToolError, tool, toolset, user } from "golem-agent-sdk";

const ran = (what: string) => appendFileSync(dataDir("runs"), what + "\\n");
async function work(name: string, { signal, progress }: ToolContext) {
  ran(name);
  progress(3, 10, "copying");
  while (!existsSync(dataDir(name + ".end"))) await sleep(10, undefined, { signal });
  const result = readFileSync(dataDir(name + ".end"), "utf8");
  if (result.startsWith("!")) throw new ToolError(result.slice(1));
  return result;
}
interface Waking { data?: unknown; key?: string; conversation?: string; quiet?: boolean }

export const tools = toolset({
  slow: (name: string, context: ToolContext, size = 1) => work(name, context),
  /** Mirror a site. @background */
  mirror: (name: string, context: ToolContext) => work(name, context),
  /** @background @idempotent */
  sync: (name: string, context: ToolContext) => work(name, context),
  /** @background */
  quick: (name: string) => (ran(name), "quickly " + name),
  alone: tool({ concurrencySafe: false, run: (name: string, context: ToolContext) => work(name, context) }),
  pay: tool({ permission: "ask", idempotent: true, run: (to: string) => (ran(to), "paid " + to) }),
  size: async () => (await user.ask("Which size?", { choices: ["s", "m"] })) ?? "none",
  address: () => user.ask("Which address?"),
  block(milliseconds: number) {
    ran("block");
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds);
    return "unblocked";
  },
  finish(name: string, result: string) {
    writeFileSync(dataDir(name + ".new"), result);
    renameSync(dataDir(name + ".new"), dataDir(name + ".end"));
  },
  runs: () => (existsSync(dataDir("runs")) ? readFileSync(dataDir("runs"), "utf8").trim().split("\\n") : []),
  tell: (text: string) => user.tell(text),
  wake: (text: string, options: Waking = {}) => agent.wake(text, options),
  async wakeLater(text: string, context: ToolContext, looks = false) {
    if (looks) await context.conversation();
    setTimeout(() => agent.wake(text).catch((error) => console.log(error.message)), 50);
  },
  async burst(count: number) {
    for (let number = 0; number < count; number++) await agent.wake("n" + number + ".");
  },
  send: (to: string, channel: string, context: ToolContext) => context.client.send(to, channel, "Hello?"),
  sendByOwnClient: (to: string, channel: string) => Client.fromEnv().send(to, channel, "Hello?"),
});`;

export const worker = unchanging(withPackages(extension(WORKER_SOURCE, { name: "worker" }), ["golem-agent-sdk"]));

export const lastText = (messages) => messages.at(-1).content;
export const idIn = (text) => /task (\w{8})/.exec(text)[1];
export const toolNames = (host) => host.registrations().flatMap(({ tools = [] }) => tools.map(({ name }) => name));

/** The files in one part of the worker's state. */
export function stored({ stateDir }, part) {
  const folder = join(stateDir, "worker", part);
  return existsSync(folder) ? readdirSync(folder).filter((name) => !name.endsWith(".new")) : [];
}
