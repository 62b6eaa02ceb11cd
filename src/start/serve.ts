import { setTimeout as sleep } from "node:timers/promises";
import { userStateRoot } from "../core/environment/state-root.js";
import { runningExtension } from "../core/extension/extension.js";
import { log } from "../core/extension/log.js";
import { SetupError } from "../core/protocol/errors.js";
import { SHUTDOWN_GRACE_MS } from "../core/protocol/limits.js";
import type { Registration, ToolDef } from "../core/protocol/wire.js";
import { settlesWithin } from "../core/util/waiting.js";
import { chatOf } from "../features/chat/types.js";
import { CallbackServer } from "../host/callbacks/server.js";
import { type HostAddress, hostAddressFromEnv } from "../host/client/address.js";
import { ChannelLoop } from "./channel-loop.js";
import { currentLauncher, STOP_SIGNALS, watchLauncher } from "./launcher.js";
import { Lease } from "./lease/lease.js";
import { Lifecycle, type StartOptions } from "./lifecycle.js";
import { capabilitiesOf, type LoadedExtension, settleTools } from "./load.js";
import { type Manifest, type Overrides, readManifest } from "./manifest/manifest.js";
import { reportWrites } from "./report-writes.js";
import { SERVING, type Serving } from "./serving.js";
import { SupervisedUser } from "./supervised-user.js";
import { connectToSupervisor, type Snapshot, type Supervisor } from "./supervision.js";
import { warnOfTooManyTools } from "./tool-count.js";

/** Most MCP servers are up by then, which spares the host a registration without their tools. */
const FIRST_TOOLS_MS = 2000;
/** The host may have read the old address just before the new version took the name. */
const HANDOVER_MS = 200;

/** Runs an extension for a host: start, listen, register, and run the channel, until it is told to stop. */
export async function serveExtension(overrides: Overrides, { detached = false } = {}): Promise<void> {
  const launcher = detached ? undefined : currentLauncher();
  const lifecycle = new Lifecycle({ grace: SHUTDOWN_GRACE_MS, launcher });
  const stop = (): void => void lifecycle.exit(0);
  for (const signal of STOP_SIGNALS) process.on(signal, detached && signal === "SIGHUP" ? () => {} : stop);
  if (launcher) watchLauncher(launcher, stop);
  const supervisor = connectToSupervisor(stop);
  if (supervisor) reportWrites(supervisor);
  const { events, secrets } = runningExtension;
  const serving: Serving = { events, secrets, retire: () => void lifecycle.retire() };
  runningExtension.isLogKept = (process as NodeJS.EventEmitter).emit(SERVING, serving);
  runningExtension.hostStartedAt = serving.hostStartedAt ?? 0;
  try {
    const version = supervisor && (await supervisedVersion(supervisor, overrides));
    const manifest = version?.manifest ?? readManifest(".", overrides);
    const address = hostAddressFromEnv();
    if (manifest.channel) supervisor?.reportTerminalUse();
    const options = supervisor ? supervisedStart(supervisor, manifest) : { stateRoot: userStateRoot() };
    const extension = await lifecycle.start(manifest, { ...options, modules: version?.modules });
    await serve(extension, lifecycle, address, supervisor);
  } catch (error) {
    if (error instanceof SetupError && error.files) runningExtension.events.emit("files-read", error.files);
    await lifecycle.stop();
    throw error;
  }
}

/** `undefined` when the extension is to read and compile what is on disk by itself. */
async function supervisedVersion(supervisor: Supervisor, overrides: Overrides): Promise<Snapshot | undefined> {
  const { launch, wantsReports } = supervisor;
  const restored = launch === "snapshot" ? (await supervisor.waitFor("restore")).snapshot : undefined;
  if (wantsReports)
    (await import("./reporter.js")).reportEvents((report) => supervisor.tell({ type: "report", report }));
  if (launch !== "live" && launch !== "standby") return restored;
  return (await import("./live-start.js")).liveVersion(supervisor, overrides);
}

/** The supervisor says when the hooks may run, because an older version may still hold what they open. */
function supervisedStart(supervisor: Supervisor, manifest: Manifest): StartOptions {
  const user = new SupervisedUser(supervisor);
  if (supervisor.isAsking) runningExtension.askTerminal = user.askTerminal;
  if (!supervisor.launch) return { stateRoot: undefined };
  return {
    stateRoot: userStateRoot(),
    onPrepared: (modules) => supervisor.tell({ type: "compiled", snapshot: { manifest, modules } }),
    async onLoaded({ channel }, hasStartHooks) {
      supervisor.tell({ type: "loaded", hasStartHooks, hasChat: chatOf(channel) !== undefined });
      if ((await supervisor.waitFor("start")).standsIn) runningExtension.standIn = user;
    },
  };
}

async function serve(
  extension: LoadedExtension,
  lifecycle: Lifecycle,
  address: HostAddress,
  supervisor: Supervisor | undefined,
): Promise<void> {
  if (!address.token) log.warn("GOLEM_TOKEN is not set, so any program on this machine can call this extension.");
  warnOfTooManyTools(runningExtension);
  const server = new CallbackServer(extension, address.token);
  const callbackUrl = await server.listen();
  const lease = new Lease(lifecycle.heartbeat, { address, name: extension.manifest.name });
  const channel = new ChannelLoop(extension, callbackUrl, supervisor, () => lifecycle.exit(1));
  for (const service of [lease, server, channel]) lifecycle.add(service);

  supervisor?.on("start-channel", () => channel.start());
  supervisor?.on("retire", async () => {
    // The running calls get all the time that they need.
    await Promise.all([lease.drain(), channel.drain(), sleep(HANDOVER_MS).then(() => server.drain())]);
    await lifecycle.exit(0);
  });

  const settled = settleTools(extension);
  await settlesWithin(settled, FIRST_TOOLS_MS);
  const announce = (registration: Registration): void => {
    if (!lifecycle.isStopping) extension.events.emit("registered", registration);
  };
  await register(extension, callbackUrl, lease, announce);
  if (!supervisor) channel.start();
  await settled;
  supervisor?.tell({ type: "settled" });
}

/** Resolves when the host has the first registration. From then on it gets every change of the tools. */
async function register(
  extension: LoadedExtension,
  callbackUrl: string,
  lease: Lease,
  onRegistered: (registration: Registration) => void,
): Promise<void> {
  const registrationOf = (tools?: ToolDef[]): Registration => ({
    name: extension.manifest.name,
    callback_url: callbackUrl,
    ...capabilitiesOf(extension, tools),
  });
  const first = registrationOf();
  const acquired = lease.acquire(first);
  extension.catalog.publishTo(async (tools) => {
    const registration = registrationOf(tools);
    await acquired;
    await lease.change(registration);
    onRegistered(registration);
  });
  await acquired;
  onRegistered(first);
  extension.events.on("copy-ended", () => lease.change(registrationOf()).catch(() => {}));
}
