import { setTimeout as sleep } from "node:timers/promises";
import { hostAddressFromEnv } from "../client/address.js";
import { log } from "../extension/log.js";
import type { Manifest } from "../manifest/manifest.js";
import { SHUTDOWN_GRACE_MS } from "../protocol/limits.js";
import type { Registration, ToolDef } from "../protocol/wire.js";
import { CallbackServer } from "../transport/callbacks/server.js";
import { settlesWithin } from "../util/waiting.js";
import { ChannelLoop } from "./channel-loop.js";
import { Lease } from "./heartbeat/lease.js";
import { currentLauncher, watchLauncher } from "./launcher.js";
import { Lifecycle } from "./lifecycle.js";
import { capabilitiesOf, type LoadedExtension, settleTools } from "./load.js";
import { connectToSupervisor } from "./supervision.js";

/** Most MCP servers are up by then, which spares the host a registration without their tools. */
const FIRST_TOOLS_MS = 2000;
/** The host may have read the old address just before the new version took the name. */
const HANDOVER_MS = 200;

/** Runs an extension for a host: start, listen, register, and run the channel, until it is told to stop. */
export async function serveExtension(manifest: Manifest, { detached = false } = {}): Promise<void> {
  const lifecycle = new Lifecycle({ grace: SHUTDOWN_GRACE_MS });
  const stop = (): void => void lifecycle.exit(0);
  process.on("SIGINT", stop).on("SIGTERM", stop);
  if (detached) process.on("SIGHUP", () => {});
  const launcher = detached ? undefined : currentLauncher();
  if (launcher) watchLauncher(launcher, stop);
  const supervisor = connectToSupervisor(stop);
  const address = hostAddressFromEnv();
  if (manifest.channel) supervisor?.reportTerminalUse();

  const extension = await lifecycle.start(manifest);
  if (!address.token) log.warn("GOLEM_TOKEN is not set, so any program on this machine can call this extension.");
  const server = new CallbackServer(extension, address.token);
  const callbackUrl = await server.listen();
  const lease = new Lease({ address, name: manifest.name, launcher });
  const channel = new ChannelLoop(extension, supervisor, () => lifecycle.exit(1));
  for (const service of [lease, server, channel]) lifecycle.add(service);

  supervisor?.on("start-channel", () => channel.start());
  supervisor?.on("retire", async () => {
    // The running calls get all the time that they need.
    await Promise.all([lease.drain(), channel.drain(), sleep(HANDOVER_MS).then(() => server.drain())]);
    stop();
  });

  const settled = settleTools(extension);
  await settlesWithin(settled, FIRST_TOOLS_MS);
  const announce = (registration: Registration): void => {
    if (!lifecycle.isStopping) supervisor?.tell({ type: "registered", registration, sources: extension.sources() });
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
}
