import { copyFileSync, existsSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { SetupError } from "../../../core/protocol/errors.js";
import { listed } from "../../../core/util/text.js";
import { describeThrown } from "../../../core/util/thrown.js";
import {
  currentRelease,
  EARLIER_LAUNCHER,
  PREVIOUS_LAUNCHER,
  previousRelease,
  type ReleaseRecord,
  readReleaseRecord,
} from "../../../installed/layout.js";
import { Upgrade, withInstallLock } from "../../../installed/upgrade.js";
import { copyInstalled, writtenIn } from "../../../installed/written-files.js";
import { readManifest } from "../../../start/manifest/manifest.js";
import { requireRulesFollowed } from "../permissions.js";
import { stateFolderOf } from "./host-conf.js";
import { type InstalledExtension, readInstalled, runningCopies } from "./installed.js";
import { diskAdvice } from "./layout.js";
import { editionOf, readProvenance, saveProvenance } from "./provenance.js";
import { completeRelease, type Installation, replaceRelease, withNewRelease } from "./release.js";

const NAMED_FILES = 3;

export interface Rollback extends Installation {
  /** Where a copy of the data will be kept. Left out when the later version never registered, and so has no data. */
  dataCopy: string | undefined;
}

/**
 * Installs a copy of the earlier release over the current one, as an upgrade like any other. The earlier release itself
 * would not do: its wrapper may be too old to undo a failed start, and the files beside its code are out of date.
 */
export function rollBack(current: InstalledExtension): Promise<Rollback> {
  const { name, folder } = current;
  const upgradeTo = (release: string): Upgrade => new Upgrade(folder, release, stateFolderOf(name));
  const { isUnproven, provenRelease } = upgradeTo(current.release);
  const earlier = earlierThan(current, isUnproven);
  const original = join(folder, earlier.release);

  return withNewRelease(folder, async (release) => {
    requireRulesFollowed(earlier);
    copyInstalled(original, release, join(folder, provenRelease));
    // To call an upgrade off is no step back, so the version before stays within reach.
    if (isUnproven && existsSync(join(original, EARLIER_LAUNCHER)))
      copyFileSync(join(original, EARLIER_LAUNCHER), join(release, EARLIER_LAUNCHER));
    const later = readProvenance(current);
    const provenance = readProvenance(earlier) ?? (later && { ...later, fingerprint: undefined });
    if (provenance) saveProvenance(release, provenance);
    const manifest = readManifest(earlier.packageFolder);
    const rollback = { copyOf: earlier.release, from: editionOf(current) };
    const record = { ...(readReleaseRecord(original) as ReleaseRecord), version: earlier.version, rollback };
    completeRelease(release, manifest, record, {
      folder: relative(original, earlier.packageFolder),
      bin: relative(original, earlier.bin),
      node: earlier.node,
    });
    const warnings = warnOfGoneFiles(earlier, join(folder, provenRelease));
    const replaced = { extension: current, copies: runningCopies(folder) };
    await withInstallLock(folder, () => {
      if (currentRelease(folder) !== current.release) throw new Error("its version changed meanwhile. Try again.");
      replaceRelease(release, folder);
    });
    const extension = readInstalled(folder);
    const dataCopy = isUnproven ? undefined : upgradeTo(extension.release).keptByRollback;
    return { manifest, extension, replaced, warnings, dataCopy };
  }).catch((error) => {
    const reason = describeThrown(error);
    throw new SetupError(`${name} was not rolled back, and nothing was changed: ${reason}${diskAdvice(reason)}`);
  });
}

/** A later version may have moved its data into files of other names, where the earlier one does not look. */
function warnOfGoneFiles({ folder, release, version }: InstalledExtension, current: string): string[] {
  const gone = writtenIn(join(folder, release), current).filter((path) => !existsSync(join(current, path)));
  if (gone.length === 0) return [];
  const names = listed([
    ...gone.slice(0, NAMED_FILES).map((path) => basename(path)),
    ...(gone.length > NAMED_FILES ? ["more"] : []),
  ]);
  return [
    `the later version has renamed or deleted ${names}, which ${version} wrote, so ${version} may not find its data. Nothing is lost: the later version finds its own again if you return to it.`,
  ];
}

/** For a release that has not registered, it is the last one that has. */
function earlierThan({ name, version, folder, release }: InstalledExtension, isUnproven: boolean): InstalledExtension {
  let launcher = join(folder, release, EARLIER_LAUNCHER);
  for (
    let later = join(folder, release);
    previousRelease(later);
    later = join(folder, previousRelease(later) as string)
  )
    launcher = join(later, PREVIOUS_LAUNCHER);
  const left = readReleaseRecord(join(folder, release))?.rollback?.from;
  const anyVersion = "To get any other version, install it with --force.";
  if (left && (isUnproven || !existsSync(launcher)))
    throw new SetupError(`${name} was already rolled back, from ${left.version} to ${version}. ${anyVersion}`);
  if (!existsSync(launcher)) throw new SetupError(`no earlier version of ${name} is kept. ${anyVersion}`);
  const earlier = readInstalled(folder, launcher);
  if (earlier.hasWrapper) return earlier;
  throw new SetupError(
    `${name} ${earlier.version} was installed by a release that is too old to return to. ${anyVersion}`,
  );
}
