import type { Registration, ToolDef } from "../core/protocol/wire.js";
import { settlesWithin } from "../core/util/waiting.js";
import { CallbackServer } from "../host/callbacks/server.js";
import { capabilitiesOf, warnOfTooManyTools } from "./capabilities.js";
import { ChannelLoop } from "./channel-loop.js";
import { LaterWork } from "./later-work.js";
import type { Keeper } from "./lease/lease.js";
import { Lease } from "./lease/lease.js";
import type { Lifecycle } from "./lifecycle.js";
import type { Started } from "./start.js";
import { settleTools } from "./start.js";
import { unmatchedRules } from "./unmatched-rules.js";

/** Most MCP servers are up by then, which spares the host a registration without their tools. */
const FIRST_TOOLS_MS = 2000;

interface ServeOptions {
  keeper: Keeper;
  /** The start is only a trial, so no schedule runs and no event is handed over. */
  isTrial?: boolean;
  onChannelFailure(reason: string): void;
}

/** An extension that its host knows. */
export interface Served {
  lease: Lease;
  server: CallbackServer;
  /** The channel does not run until it is started. */
  channel: ChannelLoop;
  later: LaterWork;
}

/** Serves a started extension to its host. It resolves once the host has the registration, and keeps that up to date. */
export async function serve(lifecycle: Lifecycle, started: Started, options: ServeOptions): Promise<Served> {
  const { extension, manifest, catalog } = started;
  const { events, log, host } = extension;
  if (!host.token) log.warn("GOLEM_TOKEN is not set, so any program on this machine can call this extension.");
  warnOfTooManyTools(extension);
  const later = new LaterWork(catalog, () => renew(registrationOf()));
  const server = new CallbackServer({ ...started, tasks: later }, host.token);
  const callbackUrl = await server.listen();
  extension.callbackUrl = callbackUrl;
  const lease = new Lease(extension, options.keeper);
  const channel = new ChannelLoop(started, callbackUrl, options.onChannelFailure);
  lifecycle.services.push(lease, server, channel, later);

  const settled = settleTools(started);
  await settlesWithin(settled, FIRST_TOOLS_MS);
  const registrationOf = (tools?: ToolDef[]): Registration => ({
    name: manifest.name,
    callback_url: callbackUrl,
    ...capabilitiesOf(started, tools),
  });
  // The tool for tasks is none of the author's, so only the host hears of it.
  function renew(registration: Registration): Promise<void> {
    const extra = later.definitions();
    return lease.register(
      extra.length > 0 ? { ...registration, tools: [...(registration.tools ?? []), ...extra] } : registration,
    );
  }
  async function register(tools?: ToolDef[]): Promise<void> {
    const registration = registrationOf(tools);
    await renew(registration);
    if (lifecycle.isStopping) return;
    tellOfTools();
    events.emit("registered", registration);
  }
  let told: string | undefined;
  function tellOfTools(): void {
    if (events.listenerCount("tools-known") === 0) return;
    const [tools, { isWhole }] = [catalog.access(), catalog.known()];
    // A new description is registered too, and may come twice a second.
    const state = JSON.stringify([tools, isWhole]);
    if (state === told) return;
    told = state;
    const useless = unmatchedRules(catalog, started.modules).filter(({ isUseless }) => isUseless);
    events.emit("tools-known", tools, { isWhole, uselessRules: useless.map(({ problem }) => problem) });
  }
  const registered = register();
  catalog.publishTo(register);
  await registered;
  events.on("copy-ended", () => renew(registrationOf()).catch(() => {}));
  void settled.then(() => {
    if (!options.isTrial) later.start();
    if (!lifecycle.isStopping) tellOfTools();
    events.emit("settled");
  });
  return { lease, server, channel, later };
}
