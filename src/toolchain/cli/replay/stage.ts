import { cpSync, existsSync, mkdirSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { environmentOf } from "../../../core/environment/env-file.js";
import { type Environment, placeholderSettings } from "../../../core/environment/settings.js";
import { givenStateRoot } from "../../../core/environment/state-root.js";
import { folderNameOf, temporaryStateRoot } from "../../../core/extension/state.js";
import { START_MS } from "../../../core/protocol/limits.js";
import { deferred } from "../../../core/util/waiting.js";
import { loginsFolder } from "../../../features/oauth/store.js";
import { addressSettings } from "../../../features/openapi/config.js";
import type { Manifest } from "../../../start/manifest/manifest.js";
import { EmbeddedHost } from "../../embedded-host/host.js";
import { settingsOf } from "../../packaging/settings.js";
import { mapStrings } from "../../recording/json-text.js";
import type { Stage } from "../../recording/play.js";
import { RecentOutput } from "../../testing/recent-output.js";
import { TestExtension } from "../../testing/test-extension.js";
import { ScriptedUser } from "../../testing/test-user.js";

/** A placeholder for a secret is hidden wherever it appears, so it must not be digits that real data has. */
const RARE_DIGITS = "7305918264";

export interface Cast {
  manifests: Manifest[];
  /** The id of the provider that is really asked. Its extension gets no placeholders for its settings. */
  provider: string | undefined;
  signal: AbortSignal;
}

/** Placeholders for the required settings that are missing, so that a replay starts where there are no keys. */
export function placeholdersFor(manifest: Manifest, { provider }: Cast, folder?: string): Environment {
  if (provider !== undefined && manifest.provider?.id === provider) return {};
  const environment = environmentOf(manifest.folder);
  const placeholders = placeholderSettings(
    settingsOf(manifest),
    environment,
    addressSettings(manifest.openapi),
    folder,
  );
  return mapStrings(placeholders, (text) => (/^\d+$/.test(text) ? RARE_DIGITS : text));
}

/** A copy of a login would spend its refresh token, and so end the real one. */
function linkLogins(manifest: Manifest, stateRoot: string): void {
  const [real, link] = [
    loginsFolder({ env: process.env, manifest }),
    join(stateRoot, folderNameOf(manifest.name), "logins"),
  ];
  if (!existsSync(real)) return;
  rmSync(link, { recursive: true, force: true });
  mkdirSync(dirname(link), { recursive: true });
  symlinkSync(real, link, "junction");
}

/** Runs the extensions without their channels, in new processes and on a state folder that is removed afterwards. */
export async function onStage<Value>(
  cast: Cast,
  use: (stage: Stage, output: RecentOutput) => Promise<Value>,
): Promise<Value> {
  const { manifests, signal } = cast;
  const host = await EmbeddedHost.start();
  const stateRoot = temporaryStateRoot();
  const user = new ScriptedUser();
  const output = new RecentOutput();
  const extensions: TestExtension[] = [];
  const stopped = deferred();
  const stop = (): void => stopped.resolve();
  signal.addEventListener("abort", stop);
  try {
    signal.throwIfAborted();
    const given = givenStateRoot();
    if (given && existsSync(given)) cpSync(given, stateRoot, { recursive: true, dereference: true });
    const setting = {
      host,
      user,
      startTimeout: START_MS,
      chats: undefined,
      onLine: (line: string) => output.add(line),
    };
    for (const manifest of manifests) {
      linkLogins(manifest, stateRoot);
      const placeholders = placeholdersFor(manifest, cast, stateRoot);
      const env = { ...environmentOf(manifest.folder), ...placeholders, GOLEM_STATE_DIR: stateRoot };
      extensions.push(new TestExtension(manifest.folder, { ...setting, env }));
    }
    const started = Promise.all(extensions.map((extension) => extension.start()));
    const howToAdd = "Name each extension's folder with --dir, as in --dir . --dir ../other.";
    const used = started.then(() => use({ host, answerers: user.answerers, signal, howToAdd }, output));
    return await Promise.race([used, stopped.promise.then(() => Promise.reject(signal.reason))]);
  } finally {
    signal.removeEventListener("abort", stop);
    await Promise.all(extensions.map((extension) => extension.stop()));
    await host.close();
    rmSync(stateRoot, { recursive: true, force: true });
  }
}
