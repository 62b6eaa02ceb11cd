import { join } from "node:path";
import { environmentOf } from "../../../core/environment/env-file.js";
import { type PackageJson, readPackageJson } from "../../../core/environment/package-json.js";
import { SetupError } from "../../../core/protocol/errors.js";
import type { Manifest } from "../../../start/manifest/manifest.js";
import { compile } from "../../compile/compile.js";
import { ownRequest } from "../build.js";
import { requireNameAndVersion } from "../identity.js";
import { unreviewedWarning } from "../npm-policy.js";
import { installSlim } from "../slim/install-slim.js";
import { packProject } from "../tarball.js";
import { type Trial, trial } from "../trial.js";
import {
  findBrokenPrograms,
  findLocalDependencies,
  findMissing,
  findMissingRepository,
  findSecrets,
} from "./contents.js";
import { compareWithPublished } from "./earlier-version.js";
import { error, type Finding, warning } from "./finding.js";
import { findModelProblems } from "./model-fit.js";
import { findDifferences, findToolProblems } from "./tool-rules.js";

export interface CheckOptions {
  /** A temporary folder, where the tarball stays. */
  work: string;
  /** The registry that has the package's earlier versions. Unless `isPublishing`, it has the dependencies too. */
  registry?: string;
  isPublishing?: boolean;
  /** False leaves out all that would start the extension. */
  trial?: boolean;
  progress(step: string): void;
}

export interface CheckReport {
  tarball: string;
  findings: Finding[];
}

const UNBUILT =
  'the package has no build, so every install compiles it. Add "prepack": "golem build" to "scripts", and "dist" to "files".';
const UNTRIED =
  "the extension was not started, so its tools were neither checked nor compared with a published version.";

/** Tests what users will get: the packed tarball, installed by itself and started against the embedded host. */
export async function checkExtension(manifest: Manifest, options: CheckOptions): Promise<CheckReport> {
  const { work, registry, isPublishing = false, progress } = options;
  const { folder } = manifest;
  requireNameAndVersion(manifest);
  const environment = environmentOf(folder);

  progress("Packing");
  const tarball = await packProject(manifest, work);
  const packed = readPackageJson(tarball.unpacked) as PackageJson;
  const findings = [
    ...findSecrets(tarball.unpacked, manifest, environment),
    ...findLocalDependencies(packed, isPublishing),
    ...findBrokenPrograms(tarball.unpacked, packed),
    ...(await findMissingRepository(manifest)),
  ];
  const report = { tarball: tarball.file, findings };

  /** A step that fails becomes a finding, and the steps that do not need it still run. */
  async function attempt<Value>(what: string, step: () => Promise<Value>): Promise<Value | undefined> {
    try {
      return await step();
    } catch (thrown) {
      if (!(thrown instanceof SetupError)) throw thrown;
      findings.push(error(`${what}: ${thrown.message}`));
      return undefined;
    }
  }

  let source: Trial | undefined;
  if (options.trial === false) findings.push(warning(UNTRIED));
  else {
    progress("Starting the source");
    source = await attempt("the source does not start", () => trial(folder, environment));
    if (!source) return report;
    findings.push(
      ...findToolProblems(source.registration, Object.keys({ ...manifest.mcpServers, ...manifest.openapi })),
      ...findModelProblems(source.registration),
      ...source.uselessRules.map(error),
    );
  }
  const request = await ownRequest(manifest);
  const hasCode = request.entries.length > 0;
  if (hasCode) findings.push(...findMissing(tarball.unpacked, packed, (await compile(request)).needs));

  progress("Installing the package");
  const registries = { own: registry, dependencies: isPublishing ? undefined : registry };
  await attempt("the package, installed by itself, does not start", async () => {
    const place = { into: join(work, "installed"), origin: folder, configured: folder };
    // Users get neither the project's lock file nor this person's own list of allowed scripts.
    const published = { tarball: { ...tarball, project: undefined }, allowedScripts: [] };
    const installed = await installSlim({ ...place, ...published, work, registry: registries.dependencies });
    if (installed.unreviewed.length > 0) findings.push(warning(unreviewedWarning(installed.unreviewed)));
    if (source) {
      const started = await trial(installed.folder, environment, installed.bin);
      findings.push(
        ...findServerFailures(source, started),
        ...findDifferences(source.registration, started.registration),
      );
    }
    if (hasCode && !installed.hadBuild) findings.push(warning(UNBUILT));
  });
  if (!source) return report;

  progress("Comparing with the published versions");
  findings.push(...(await compareWithPublished(manifest, source.registration, work, registries)));
  return report;
}

/** A server that fails from source too may only lack a real setting, or a program that users will have. */
function findServerFailures(source: Trial, packed: Trial): Finding[] {
  return [...packed.serverFailures].map(([server, failure]) => {
    const fromSource = source.serverFailures.get(server);
    if (fromSource === undefined) return error(`in the package but not from source, ${failure}`);
    return packed.brokenServers.has(server) ? error(failure) : warning(fromSource);
  });
}
