import type { ToSupervisor } from "../../runtime/lifecycle/supervision.js";
import { type GolemSection, readManifest } from "../../runtime/manifest/manifest.js";
import { type Environment, placeholderSettings, type Settings } from "../../runtime/manifest/settings.js";
import { SetupError } from "../../runtime/protocol/errors.js";
import { START_MS } from "../../runtime/protocol/limits.js";
import type { Registration } from "../../runtime/protocol/wire.js";
import { requiredVariables } from "../../runtime/sources/mcp/variables.js";
import { seconds, settlesWithin } from "../../runtime/util/waiting.js";
import { EmbeddedHost } from "../host/host.js";
import { ExtensionProcess } from "../host/supervisor/extension-process.js";

export interface Trial {
  registration: Registration;
  /** Why MCP servers did not start, by their names. The extension runs without them. */
  serverFailures: Map<string, string>;
}

/** The first release sends no message about a server that failed, and only prints this. */
const SERVER_FAILURE = /^warning: (MCP server "(.*?)" (?:failed|stopped).*?)(?: Trying again.*)?$/;

/** Starts an extension against an embedded host, without its channel or hooks. Missing settings get stand-ins. */
export async function trial(folder: string, environment: Environment, bin?: string): Promise<Trial> {
  const standIns = placeholderSettings(settingsOf(readManifest(folder)), environment);
  const serverFailures = new Map<string, string>();
  const onLine = (line: string): void => {
    const [, failure = "", server] = SERVER_FAILURE.exec(line) ?? [];
    if (server !== undefined && !serverFailures.has(server)) serverFailures.set(server, failure);
  };
  const onMessage = (message: ToSupervisor): void => {
    if (message.type === "source-failed") serverFailures.set(message.source, message.message);
  };
  const host = await EmbeddedHost.start();
  const running = new ExtensionProcess({
    folder,
    address: host,
    env: { ...environment, ...standIns },
    bin,
    isTrial: true,
    onLine,
    onMessage,
  });
  try {
    const settled = running.reaches("settled");
    const isInTime = await settlesWithin(settled, START_MS);
    if (isInTime && (await settled)) return { registration: running.registration as Registration, serverFailures };
    const names = Object.keys(standIns).join(", ");
    const reasons = [
      isInTime ? "" : `it did not register within ${seconds(START_MS)}.`,
      running.lastOutput.replace(/^golem: /gm, "") || (isInTime ? `it ended with ${await running.exited}.` : ""),
      names && `It ran with a stand-in for ${names}. If it needs the real value to start, set that in this shell.`,
    ];
    throw new SetupError(reasons.filter(Boolean).join("\n"));
  } finally {
    await running.stop();
    await host.close();
  }
}

/** `golem.env`, and each `${VAR}` without a fallback that an MCP server's settings name. */
export function settingsOf({ env, mcpServers = {} }: GolemSection): Settings {
  const named = Object.entries(mcpServers).flatMap(([server, settings]) =>
    requiredVariables(settings).map((name) => [
      name,
      { description: `Used by the MCP server "${server}".`, ...env?.[name], required: true },
    ]),
  );
  return { ...env, ...Object.fromEntries(named) };
}
