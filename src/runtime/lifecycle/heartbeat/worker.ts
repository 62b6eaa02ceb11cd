import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import type { HostAddress } from "../../client/address.js";
import { HEARTBEAT_MS, SHUTDOWN_GRACE_MS } from "../../protocol/limits.js";
import { Queue } from "../../util/queue.js";
import { type Launcher, watchLauncher } from "../launcher.js";
import { type HostReply, isRefusal, postToHost } from "./post.js";

// This runs on a thread of its own, so that beats go on while a tool blocks the main one.

export interface LeaseTerms {
  address: HostAddress;
  name: string;
  launcher: Launcher | undefined;
}

/** `held` is a registration that the host already has; `change` is one to send. */
export type LeaseOrder = { held: string } | { change: string } | { release: true };
export type LeaseNews = { changed: HostReply } | { beat: HostReply };

const RETRY_MS = 1000;

const { address, name, launcher } = workerData as LeaseTerms;
const port = parentPort as MessagePort;
let registration: string | undefined;
let hostHasIt = true;
let timer: NodeJS.Timeout | undefined;
// One request at a time, so that an older registration never overtakes a newer.
const queue = new Queue();

function beatAfter(delay: number): void {
  clearTimeout(timer);
  timer = setTimeout(() => queue.run(beat), delay);
}

async function beat(): Promise<void> {
  if (!registration) return;
  let reply = hostHasIt ? await postToHost(address, "heartbeat", JSON.stringify({ name })) : undefined;
  if (registration && (!reply || reply.status === 404)) {
    reply = await postToHost(address, "register", registration);
    hostHasIt = reply.status === 200;
  }
  if (!reply) return;
  port.postMessage({ beat: reply } satisfies LeaseNews);
  beatAfter(reply.status === 200 || isRefusal(reply) ? HEARTBEAT_MS : RETRY_MS);
}

async function change(body: string): Promise<void> {
  const reply = registration ? await postToHost(address, "register", body) : { status: 0, body: "released" };
  // A host that is away has refused nothing, and gets the change when it is back.
  if (registration && !isRefusal(reply)) {
    registration = body;
    hostHasIt = reply.status === 200;
    if (!hostHasIt) beatAfter(RETRY_MS);
  }
  port.postMessage({ changed: reply } satisfies LeaseNews);
}

port.on("message", (order: LeaseOrder) => {
  if ("change" in order) void queue.run(() => change(order.change));
  else if ("release" in order) registration = undefined;
  else {
    registration = order.held;
    beatAfter(HEARTBEAT_MS);
  }
});

// The main thread stops in good order if it can. One that is stuck in a loop would stay for ever.
if (launcher)
  watchLauncher(launcher, () => setTimeout(() => process.kill(process.pid, "SIGKILL"), SHUTDOWN_GRACE_MS + 1500));
