import { hostAddressFromEnv } from "../client/address.js";
import { warn } from "../extension/log.js";
import type { Manifest } from "../manifest/manifest.js";
import { SHUTDOWN_GRACE_MS } from "../protocol/limits.js";
import type { Registration, ToolDef } from "../protocol/wire.js";
import { CallbackServer } from "../transport/callbacks/server.js";
import { settlesWithin } from "../util/waiting.js";
import { ChannelLoop } from "./channel-loop.js";
import { exit, guardProcess } from "./exit.js";
import { Lease } from "./heartbeat/lease.js";
import { currentLauncher, watchLauncher } from "./launcher.js";
import { capabilitiesOf, loadExtension, settleTools } from "./load.js";
import { connectToSupervisor } from "./supervision.js";

/** Most MCP servers are up by then, which spares the host a registration without their tools. */
const FIRST_TOOLS_MS = 2000;
/** For aborted calls to clean up and be answered. */
const CLEAN_UP_MS = 500;
/** The host may have read the old address just before the new version took the name. */
const HANDOVER_MS = 200;

/** One extension's life as a process: load, serve, register, run the channel, stop. */
export async function runExtension(manifest: Manifest, { detached = false } = {}): Promise<void> {
  guardProcess();
  let stop = (code: number): unknown => exit(code);
  const stopCleanly = (): void => void stop(0);
  process.on("SIGINT", stopCleanly).on("SIGTERM", stopCleanly);
  if (detached) process.on("SIGHUP", () => {});
  const launcher = detached ? undefined : currentLauncher();
  if (launcher) watchLauncher(launcher, stopCleanly);
  const supervisor = connectToSupervisor(stopCleanly);
  const address = hostAddressFromEnv();
  if (manifest.channel) supervisor?.reportTerminalUse();

  const extension = await loadExtension(manifest);
  if (!address.token) warn("GOLEM_TOKEN is not set, so any program on this machine can call this extension.");
  const server = new CallbackServer(extension, address.token);
  const callback_url = await server.listen();
  const lease = new Lease({ address, name: manifest.name, launcher });
  const channel = new ChannelLoop(extension, supervisor, () => stop(1));

  let stopping: Promise<never> | undefined;
  async function shutDown(code: number): Promise<never> {
    lease.release();
    const quiet = Promise.all([server.drain(), channel.stop()]);
    if (!(await settlesWithin(quiet, SHUTDOWN_GRACE_MS))) {
      server.abortCalls();
      await new Promise((resolve) => setTimeout(resolve, CLEAN_UP_MS));
    }
    await settlesWithin(extension.registry.close(), CLEAN_UP_MS);
    return exit(code);
  }
  stop = (code) => (stopping ??= shutDown(code));

  supervisor?.on("start-channel", () => channel.start());
  supervisor?.on("retire", async () => {
    lease.release();
    const channelStopped = settlesWithin(channel.stop(), SHUTDOWN_GRACE_MS);
    await new Promise((resolve) => setTimeout(resolve, HANDOVER_MS));
    await Promise.all([server.drain(), channelStopped]);
    await settlesWithin(extension.registry.close(), CLEAN_UP_MS);
    await exit(0);
  });

  const settled = settleTools(extension);
  await settlesWithin(settled, FIRST_TOOLS_MS);
  const registrationOf = (tools?: ToolDef[]): Registration => ({
    name: manifest.name,
    callback_url,
    ...capabilitiesOf(extension, tools),
  });
  const announce = (registration: Registration): void =>
    supervisor?.tell({ type: "registered", registration, sources: extension.sources() });
  const first = registrationOf();
  const acquired = lease.acquire(first);
  extension.registry.publishTo(async (tools) => {
    const registration = registrationOf(tools);
    await acquired;
    await lease.change(registration);
    announce(registration);
  });
  await acquired;
  if (stopping) return;
  announce(first);
  if (!supervisor) channel.start();
  await settled;
  supervisor?.tell({ type: "settled" });
}
