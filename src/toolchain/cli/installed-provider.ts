import { join } from "node:path";
import type { Environment } from "../../core/environment/settings.js";
import { SetupError } from "../../core/protocol/errors.js";
import { START_MS, TIME_LIMITS } from "../../core/protocol/limits.js";
import type { Registration } from "../../core/protocol/wire.js";
import { deferred, pause } from "../../core/util/waiting.js";
import { LAUNCHER_FILE } from "../../installed/layout.js";
import { isHidden } from "../../installed/stored-settings.js";
import { type Manifest, readManifest } from "../../start/manifest/manifest.js";
import { TRIAL } from "../../start/trial.js";
import { ExtensionProcess } from "../dev/extension-process.js";
import { readModelName } from "../embedded-host/asks.js";
import { EmbeddedHost } from "../embedded-host/host.js";
import { offersProvider } from "../embedded-host/registrations.js";
import { settingStates } from "../packaging/install/config.js";
import { hostEnvironmentOf } from "../packaging/install/host-conf.js";
import { readInstalled } from "../packaging/install/installed.js";
import { extensionNames, extensionsFolder, hasMarker } from "../packaging/install/layout.js";
import { inTemporaryFolder } from "../packaging/scratch.js";
import { inspectPyproject } from "../packaging/status/pyproject.js";

const LOOK_AGAIN_MS = 20;

interface InstalledProvider {
  id: string;
  entrypoint: string;
  /** The extension's name and folder. */
  name: string;
  folder: string;
}

/** How to start one. `program` is Node unless it is given. */
interface Command {
  program?: string;
  args: string[];
  folder: string;
  env: Environment;
}

/** The providers of the installed extensions, in Python too. */
export function installedProviders(): InstalledProvider[] {
  return (process.platform === "win32" ? [] : extensionNames()).flatMap((name) => {
    const folder = join(extensionsFolder(), name);
    const { provider } = inspectPyproject(folder);
    return provider ? [{ ...provider, name, folder }] : [];
  });
}

/** The installed provider that a `--model` names, unless one of these extensions has that id. */
export function providerToBorrow(model: string | undefined, manifests: Manifest[]): InstalledProvider | undefined {
  const wanted = model && readModelName(model).provider;
  if (!wanted || manifests.some(({ provider }) => provider?.id === wanted)) return undefined;
  return installedProviders().find(({ id }) => id === wanted);
}

/**
 * Runs a second copy of an installed provider for an embedded host, with its settings and an empty state. The copy has a
 * host of its own, so that this one gets the provider and none of its extension's tools. The caller handles signals,
 * and calls `stop`.
 */
export function borrowProvider(
  installed: InstalledProvider,
  host: EmbeddedHost,
  onLine: (line: string) => void,
): { ready: Promise<void>; stop(): Promise<void> } {
  const ended = new AbortController();
  const ready = deferred();
  async function runCopy(stateRoot: string): Promise<void> {
    const { args, env, ...command } = (hasMarker(installed.folder) ? inNode : inPython)(installed, host);
    const own = await EmbeddedHost.start({ token: host.token });
    const setup = { ...command, address: own, secrets: host.secrets, onLine };
    const copy = new ExtensionProcess(args, { ...setup, env: { ...env, GOLEM_STATE_DIR: stateRoot } });
    void copy.exited.then(() => ended.abort());
    try {
      const { callback_url, providers } = await registrationOf(installed, own, ended.signal);
      const registration = { name: `${installed.name} (installed)`, callback_url, providers };
      host.registrations.dropOnExit(registration, copy.exited);
      for (; !ended.signal.aborted; await pause(TIME_LIMITS.heartbeat, ended.signal)) {
        host.registrations.register(registration);
        ready.resolve();
      }
    } finally {
      await copy.stop();
      await own.close();
    }
  }
  const running = inTemporaryFolder(runCopy, []).catch(ready.reject);
  return {
    ready: ready.promise,
    stop() {
      ended.abort();
      return running;
    },
  };
}

async function registrationOf(
  { id, name }: InstalledProvider,
  own: EmbeddedHost,
  ended: AbortSignal,
): Promise<Registration> {
  for (const end = Date.now() + START_MS; !ended.aborted && Date.now() < end; await pause(LOOK_AGAIN_MS, ended)) {
    const registration = own.registrations.list().find(offersProvider(id));
    if (registration) return registration;
  }
  throw new SetupError(`the installed extension ${name} did not start. Its output, above, says why.`);
}

/** It is started past its wrapper, which would write to its log and take part in its upgrade. */
function inNode({ folder: home }: InstalledProvider, { secrets }: EmbeddedHost): Command {
  const installed = readInstalled(home);
  const { name, settings, bin, packageFolder: folder } = installed;
  const env = { ...process.env, ...hostEnvironmentOf(name) };
  const states = settingStates(installed);
  // A stored key must not go to an address that this shell has for other work.
  const hasOwnKey = states.some(({ name: setting, value }) => value && isHidden(setting, settings));
  for (const { name: setting, source, value, isMissing } of states) {
    if (source === "environment" && !env[setting]?.trim())
      throw new SetupError(`${name} has its ${setting} from Golem's own environment. Set that in this shell too.`);
    const isStored = source === "conf.json" || source === "settings.env";
    if (isStored || (hasOwnKey && source !== "environment" && !isMissing)) env[setting] = value;
    if (value && !Object.hasOwn(settings, setting)) secrets.addUndeclared(setting, value);
  }
  secrets.addEnvironment(env, settings);
  const { tools, channel, mcpServers, openapi } = readManifest(folder);
  // The channel and the hooks of a copy would take the real one's messages, or do its work twice. A trial runs neither.
  const doesMore = [tools, channel, mcpServers, openapi].some(Boolean);
  return {
    args: [bin, "--name", name],
    folder,
    env: { ...env, ...(doesMore && { [TRIAL]: "silent" }) },
  };
}

function inPython({ id, entrypoint, name, folder }: InstalledProvider, { secrets }: EmbeddedHost): Command {
  const given = hostEnvironmentOf(name);
  secrets.addEnvironment(given, {});
  // It declares no settings, so only their usual names tell which would lead its key elsewhere.
  const inherited = Object.entries(process.env).filter(
    ([variable]) => Object.keys(given).length === 0 || !/_(BASE_URL|API_BASE)$/.test(variable),
  );
  return {
    program: join(folder, LAUNCHER_FILE),
    args: ["-m", "golem", "--name", name, "--provider", `${id}=${entrypoint}`],
    folder,
    env: { ...Object.fromEntries(inherited), ...given },
  };
}
