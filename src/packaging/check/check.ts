import { join } from "node:path";
import semver from "semver";
import { compile } from "../../compile/compile.js";
import { isDistFresh, readDistRecord } from "../../compile/dist.js";
import { environmentOf } from "../../manifest/env-file.js";
import type { Manifest } from "../../manifest/manifest.js";
import { type PackageJson, readPackageJson } from "../../manifest/package-json.js";
import { SetupError } from "../../protocol/errors.js";
import { extensionNameProblem } from "../../protocol/names.js";
import type { Registration } from "../../protocol/wire.js";
import { ownEntries } from "../build.js";
import { pack } from "../npm.js";
import { installTarball, unpack } from "../tarball.js";
import { trial } from "../trial.js";
import { findLocalDependencies, findMissing, findSecrets } from "./contents.js";
import { compareWithPublished } from "./earlier-version.js";
import { error, type Finding, warning } from "./finding.js";
import { findDifferences, findToolProblems } from "./tool-rules.js";

export interface CheckOptions {
  /** A temporary folder, where the tarball stays. */
  work: string;
  registry?: string;
  isPublishing?: boolean;
  progress(step: string): void;
}

export interface CheckReport {
  tarball: string;
  findings: Finding[];
}

/** Tests what users will get: the packed tarball, installed by itself and started against the embedded host. */
export async function checkExtension(manifest: Manifest, options: CheckOptions): Promise<CheckReport> {
  const { work, isPublishing = false, progress } = options;
  const { folder, name, packageJson } = manifest;
  const registry = options.registry ?? (packageJson.publishConfig as { registry?: string } | undefined)?.registry;
  const nameProblem = extensionNameProblem(name);
  if (nameProblem) throw new SetupError(nameProblem);
  if (!semver.valid(packageJson.version)) throw new SetupError('package.json needs a "version", such as "0.1.0".');
  const environment = environmentOf(folder);

  progress("Packing");
  const tarball = await pack(".", work, { cwd: folder });
  const unpacked = await unpack(tarball, work);
  const packed = readPackageJson(unpacked) as PackageJson;
  const findings = [...findSecrets(unpacked, manifest, environment), ...findLocalDependencies(packed, isPublishing)];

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

  async function start(at: string, bin?: string): Promise<Registration> {
    const { registration, output } = await trial(at, environment, bin);
    const [, failure] = /^warning: (MCP server .* failed.*?)(?: Trying again.*)?$/m.exec(output) ?? [];
    if (failure)
      findings.push(
        bin && !findings.some(({ message }) => message.startsWith("MCP server"))
          ? error(`in the package, ${failure}`)
          : warning(failure),
      );
    return registration;
  }

  progress("Starting the source");
  const source = await attempt("the source does not start", () => start(folder));
  if (!source) return { tarball, findings };
  findings.push(...findToolProblems(source, Object.keys(manifest.mcpServers ?? {})));
  const entries = await ownEntries(manifest);
  if (entries.length > 0)
    findings.push(...findMissing(unpacked, packed, (await compile({ root: folder, entries, target: "cache" })).needs));

  progress("Installing the package");
  await attempt("the package, installed by itself, does not start", async () => {
    const installation = {
      tarball,
      packageJson: packed,
      into: join(work, "installed"),
      origin: folder,
      registry: options.registry,
    };
    const installed = await installTarball(installation);
    findings.push(...findDifferences(source, await start(installed.folder, installed.bin)));
    const record = readDistRecord(installed.folder);
    if (entries.length > 0 && !(record && isDistFresh(installed.folder, record, entries))) {
      findings.push(
        warning(
          'the package has no fresh build, so its first start compiles. Add "prepack": "golem build", and "dist" to "files".',
        ),
      );
    }
  });

  progress("Comparing with the published versions");
  findings.push(...(await compareWithPublished(manifest, source, work, registry)));
  return { tarball, findings };
}
