import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { isFolder } from "../../../core/environment/source-files.js";
import { SetupError, UsageError } from "../../../core/protocol/errors.js";
import { didYouMean } from "../../../core/util/nearest.js";
import { counted, listed, printable } from "../../../core/util/text.js";
import { readModelName } from "../../embedded-host/asks.js";
import { tryModel } from "../../recording/choices.js";
import { readRecording } from "../../recording/file.js";
import type { Recording } from "../../recording/recording.js";
import { replay } from "../../recording/replay.js";
import { borrowProvider, installedProviders, providerToBorrow } from "../installed-provider.js";
import { readManifests, requireModelName } from "../manifests.js";
import { type Cast, onStage, placeholdersFor } from "../replay/stage.js";
import { stopRequested } from "../stop-signal.js";
import { paint, print, say } from "../terminal/style.js";

const OUTPUT_LINES = 20;

interface Flags {
  dir?: string[];
  update?: boolean;
  model?: string;
  times?: number;
}

export async function run(paths: string[], { dir = [], update, model, times }: Flags): Promise<number> {
  if (times !== undefined && model === undefined)
    throw new UsageError("--times needs --model. Without one, every run is the same.");
  const manifests = readManifests(dir);
  if (model !== undefined) requireModelName(model, manifests);
  const provider = model && readModelName(model).provider;
  if (provider) {
    const ids = [...manifests.flatMap((manifest) => manifest.provider ?? []), ...installedProviders()].map(
      ({ id }) => id,
    );
    if (!ids.includes(provider)) {
      const fix =
        didYouMean(provider, ids) || " Install it, or name its folder too, as in --dir . --dir ../my-provider.";
      throw new UsageError(`no extension here, and none that is installed, has the provider "${provider}".${fix}`);
    }
  }
  const files = paths.length > 0 ? paths.flatMap(filesAt) : filesIn(join(dir[0] ?? ".", "test", "recordings"));
  const stop = new AbortController();
  void stopRequested().then(() => stop.abort());
  const cast = { manifests, provider, signal: stop.signal };
  let passed = 0;
  try {
    for (const file of files) {
      const recording = readOrReport(file);
      if (!recording) continue;
      const running = model ? askModel(file, recording, cast, model, times ?? 1) : replayFile(file, cast, update);
      if (await running) passed++;
    }
  } catch (error) {
    if (stop.signal.aborted) return 130;
    throw error;
  }
  if (files.length > 1) await print(`${passed} of ${counted(files.length, "recording")} passed.\n`);
  return passed === files.length ? 0 : 1;
}

function filesAt(path: string): string[] {
  if (existsSync(join(path, "package.json")))
    throw new UsageError(`${path} is an extension's folder, and not a recording. Name it as --dir ${path}.`);
  return isFolder(path) ? filesIn(path) : [path];
}

function filesIn(folder: string): string[] {
  const names = isFolder(folder) ? readdirSync(folder, { recursive: true, encoding: "utf8" }) : [];
  const files = names.filter((name) => name.endsWith(".json")).sort();
  if (files.length > 0) return files.map((name) => join(folder, name));
  throw new SetupError(
    `there are no recordings in ${folder}. Make one with \`golem dev --record ${join(folder, "first.json")}\`.`,
  );
}

/** A file that cannot be read starts no extension, and does not keep the others from running. */
function readOrReport(file: string): Recording | undefined {
  try {
    return readRecording(file);
  } catch (error) {
    if (!(error instanceof SetupError)) throw error;
    say(paint("red", `golem: ${error.message}`));
    return undefined;
  }
}

function replayFile(file: string, cast: Cast, update: boolean | undefined): Promise<boolean> {
  return onStage(cast, async (stage, output) => {
    const { hasPassed, hasNewFailure, report } = await replay(stage, file, { update });
    await print(`${report.split("\n").map(coloured).join("\n")}\n`);
    if (hasPassed) return true;
    const missing = cast.manifests.flatMap((manifest) => Object.keys(placeholdersFor(manifest, cast)));
    if (missing.length > 0) {
      const fix = 'Set them, or give the tools that need them "mock": true.';
      await print(printable(`These required settings are missing, and had stand-ins: ${listed(missing)}. ${fix}\n`));
    }
    const printed = stage.host.secrets.redact(String(output)).split("\n").slice(-OUTPUT_LINES).join("\n  ");
    if (hasNewFailure && printed) say(paint("dim", `The extensions last printed:\n  ${printed}`));
    await print("\n");
    return false;
  });
}

function askModel(file: string, recording: Recording, cast: Cast, name: string, times: number): Promise<boolean> {
  return onStage(cast, async ({ host, signal }) => {
    await print(printable(`${file}: ${name}, ${counted(times, "run")}\n`));
    const installed = providerToBorrow(name, cast.manifests);
    const borrowing = installed && borrowProvider(installed, host, (line) => say(paint("dim", line)));
    try {
      await borrowing?.ready;
      const model = host.providerModel(name);
      return await tryModel(recording, { host, model, times, signal, print: (text) => print(`${text}\n`) });
    } finally {
      await borrowing?.stop();
    }
  });
}

function coloured(line: string): string {
  const colour = line.startsWith("    - ") ? "red" : line.startsWith("    + ") ? "green" : undefined;
  return colour ? paint(colour, line, process.stdout) : line;
}
