import { SDK_BIN } from "../../core/environment/own-package.js";
import { type Environment, placeholderSettings } from "../../core/environment/settings.js";
import type { ToolAccess } from "../../core/extension/events.js";
import { SetupError } from "../../core/protocol/errors.js";
import { START_MS } from "../../core/protocol/limits.js";
import type { Registration } from "../../core/protocol/wire.js";
import { deferred, seconds, settlesWithin } from "../../core/util/waiting.js";
import { loginCommand } from "../../features/oauth/store.js";
import { addressSettings } from "../../features/openapi/config.js";
import { requiredVariables } from "../../features/sources/variables.js";
import { type Manifest, readManifest } from "../../start/manifest/manifest.js";
import type { TrialNews } from "../../start/trial.js";
import { TRIAL } from "../../start/trial.js";
import { ExtensionProcess } from "../dev/extension-process.js";
import { EmbeddedHost } from "../embedded-host/host.js";
import { inTemporaryFolder } from "./scratch.js";
import { settingsOf } from "./settings.js";
import { withHome } from "./trial-home.js";

export interface Trial {
  registration: Registration;
  /** Left out by a release that is too old to tell. */
  tools: ToolAccess[] | undefined;
  /** Why MCP servers did not start, by their names. The extension runs without them. */
  serverFailures: Map<string, string>;
  /** Those of them that run but fail the handshake, with no placeholder to explain it. */
  brokenServers: Set<string>;
  /** What to say of each `ask` or `deny` that can match no tool. */
  uselessRules: string[];
}

const ISOLATED =
  "This trial start had a temporary home and state folder, and ran no hooks. If it cannot start that way, install it with --no-trial.";

const FAILED_IMPORT =
  "Check its arguments, which go after `--`, and any key that it needs: --env or --header gives one, and `golem config` changes a stored one. If it cannot start with a temporary home folder, or is slow to, install it with --no-trial.";

/**
 * Starts an extension against an embedded host, away from the user's files, and without its channel or hooks. Missing
 * settings get placeholders.
 */
export function trial(folder: string, environment: Environment, bin?: string): Promise<Trial> {
  const manifest = readManifest(folder);
  const settings = settingsOf(manifest);
  return inTemporaryFolder((home) =>
    start(
      manifest,
      withHome(home, environment, Object.keys(settings)),
      placeholderSettings(settings, environment, addressSettings(manifest.openapi), home),
      bin,
    ),
  );
}

async function start(
  manifest: Manifest,
  environment: Environment,
  placeholders: Environment,
  bin?: string,
): Promise<Trial> {
  const serverFailures = new Map<string, string>();
  const brokenServers = new Set<string>();
  let uselessRules: string[] = [];
  const settled = deferred<boolean>();
  let registration: Registration | undefined;
  let tools: ToolAccess[] | undefined;
  let failedImport = "";
  const onMessage = (message: TrialNews): void => {
    if (message.type === "registered") ({ registration } = message);
    if (message.type === "tools-known") {
      ({ tools } = message);
      uselessRules = message.uselessRules.map((problem) => `${problem} It guards nothing, so correct or remove it.`);
    }
    if (message.type === "settled") settled.resolve(true);
    if (message.type !== "source-failed") return;
    const { source, cause } = message;
    serverFailures.set(source, cause === "login" ? untried(source, bin && manifest.name) : message.message);
    if (cause === "login" || mayReadPlaceholder(manifest, source, placeholders)) return;
    if (cause === "handshake" || cause === "silence") brokenServers.add(source);
    // An import is nothing but its server.
    if (manifest.packageJson.imported) failedImport = message.message;
  };
  const host = await EmbeddedHost.start();
  const env = { ...environment, ...placeholders, [TRIAL]: "silent" };
  const running = new ExtensionProcess([bin ?? SDK_BIN], { folder: manifest.folder, address: host, env, onLine() {} });
  running.child.on("message", onMessage);
  void running.exited.then(() => settled.resolve(false));
  try {
    const isInTime = await settlesWithin(settled.promise, START_MS);
    if (isInTime && (await settled.promise) && registration && !failedImport)
      return { registration, tools, serverFailures, brokenServers, uselessRules };
    if (failedImport) {
      const printed = new Set(running.lastOutput.match(/(?<=^info: \[[\w-]+\]) .*/gm));
      throw new SetupError([failedImport, ...[...printed].map((line) => ` ${line}`), FAILED_IMPORT].join("\n"));
    }
    const names = Object.keys(placeholders).join(", ");
    const reasons = [
      isInTime ? "" : `it did not register within ${seconds(START_MS)}.`,
      running.lastOutput.replace(/^golem: /gm, "") || (isInTime ? `it ended with ${await running.exited}.` : ""),
      names &&
        `It ran with a stand-in for ${names}. A stored setting is left out, since it may lead to your data. If it needs a real value to start, set that in this shell.`,
      ISOLATED,
    ];
    throw new SetupError(reasons.filter(Boolean).join("\n"));
  } finally {
    await running.stop();
    await host.close();
  }
}

/** A trial has none of the user's logins, and the command that its extension names would lead to a temporary folder. */
function untried(server: string, extension: string | undefined): string {
  const command = loginCommand(server, { extension });
  return `MCP server "${server}" needs a login, so its tools were not tried. Unless you have signed in, run: ${command}`;
}

/** A server inherits the declared settings, so one that no server names may be meant for it too. */
function mayReadPlaceholder({ mcpServers = {} }: Manifest, server: string, placeholders: Environment): boolean {
  const own = requiredVariables(mcpServers[server] ?? {});
  const named = Object.values(mcpServers).flatMap(requiredVariables);
  return Object.keys(placeholders).some((name) => own.includes(name) || !named.includes(name));
}
