import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import type { TimeLimits } from "../../core/protocol/limits.js";
import { forcedStopAfter } from "../../core/protocol/limits.js";
import { LeaseKeeper, type LeaseOrder } from "../lease/lease-keeper.js";
import { Pulse } from "../watchdog/pulse.js";
import { watchForHang } from "../watchdog/watchdog.js";
import type { Launcher } from "./launcher.js";
import { watchLauncher } from "./launcher.js";

// The entry point of the heartbeat thread.

export interface ThreadData {
  launcher: Launcher | undefined;
  /** Without a pulse, no hang is watched for. */
  pulse: SharedArrayBuffer | undefined;
  limits: TimeLimits;
  /** Whether the log's level takes warnings. */
  warns: boolean;
}

const { launcher, pulse, limits, warns } = workerData as ThreadData;
const port = parentPort as MessagePort;

const keeper = new LeaseKeeper((news) => port.postMessage(news));
port.on("message", (order: LeaseOrder) => keeper.take(order));

if (pulse) void watchForHang(new Pulse(pulse), limits, warns);

// The main thread stops in good order if it can. One that is stuck in a loop would stay until its time limit.
if (launcher)
  watchLauncher(launcher, () => setTimeout(() => process.kill(process.pid, "SIGKILL"), forcedStopAfter(limits)));
