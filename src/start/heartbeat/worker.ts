import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { FORCED_STOP_MS } from "../../core/protocol/limits.js";
import { type Launcher, watchLauncher } from "../launcher.js";
import { LeaseKeeper, type LeaseOrder } from "../lease/lease-keeper.js";
import { Pulse } from "../watchdog/pulse.js";
import { watchForHang } from "../watchdog/watchdog.js";

// The entry point of the heartbeat thread.

export interface ThreadData {
  launcher: Launcher | undefined;
  /** Without it, no hang is watched for. */
  pulse: SharedArrayBuffer | undefined;
  /** Whether the log's level takes warnings. */
  warns: boolean;
}

const { launcher, pulse, warns } = workerData as ThreadData;
const port = parentPort as MessagePort;

const keeper = new LeaseKeeper((news) => port.postMessage(news));
port.on("message", (order: LeaseOrder) => keeper.take(order));

if (pulse) void watchForHang(new Pulse(pulse), warns);

// The main thread stops in good order if it can. One that is stuck in a loop would stay until its time limit.
if (launcher) watchLauncher(launcher, () => setTimeout(() => process.kill(process.pid, "SIGKILL"), FORCED_STOP_MS));
