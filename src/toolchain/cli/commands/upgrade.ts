import { basename, join } from "node:path";
import { SetupError } from "../../../core/protocol/errors.js";
import { printable } from "../../../core/util/text.js";
import { describeThrown } from "../../../core/util/thrown.js";
import { ownerOfState } from "../../packaging/identity.js";
import { labelOf } from "../../packaging/install/fetch.js";
import { installFetched } from "../../packaging/install/install.js";
import { awaitsRemoval, folderNamed, notInstalled, readInstalled } from "../../packaging/install/installed.js";
import { extensionNames, extensionsFolder, hasMarker, isInstalled } from "../../packaging/install/layout.js";
import { type Comparison, compareWithSource } from "../../packaging/install/outdated.js";
import { editionOf, fetchAgain, readProvenance, withoutCredentials } from "../../packaging/install/provenance.js";
import { inTemporaryFolder } from "../../packaging/scratch.js";
import { atTerminal, type InstallReport, report } from "../terminal/installation.js";
import { print, printJson, withProgress } from "../terminal/style.js";

interface Result extends Partial<Omit<Comparison, "held">> {
  name: string;
  state: "current" | "outdated" | "held" | "upgraded" | "skipped" | "failed";
  message: string;
  source?: string;
  installed?: Comparison["available"];
  upgrade?: InstallReport;
}

export async function run(names: string[], { check = false, force = false, json = false }): Promise<number> {
  const isNamed = names.length > 0;
  const all = (): string[] => extensionNames().filter((name) => !awaitsRemoval(join(extensionsFolder(), name)));
  const results: Result[] = [];
  for (const name of isNamed ? new Set(names) : all()) {
    const result = await upgrade(name, { check, force, isNamed }).catch(
      (error): Result => ({ name, state: "failed", message: describeThrown(error) }),
    );
    results.push(result);
    if (!json)
      await print(`${printable([result.message, ...(result.notes ?? [])].join("\n")).replaceAll("\n", "\n  ")}\n`);
  }
  if (json) await printJson({ extensions: results });
  else if (results.length === 0) await print(`${printable(`Nothing is installed in ${extensionsFolder()}.`)}\n`);
  return results.some(({ state }) => state === "failed" || (isNamed && state === "skipped")) ? 1 : 0;
}

async function upgrade(
  given: string,
  { check, force, isNamed }: Record<"check" | "force" | "isNamed", boolean>,
): Promise<Result> {
  const folder = isNamed ? folderNamed(given) : join(extensionsFolder(), given);
  const name = basename(folder);
  if (!extensionNames().includes(name)) throw notInstalled(given);
  if (!hasMarker(folder) || !isInstalled(folder))
    return {
      name,
      state: "skipped",
      message: `${name} is a Python extension, which the host's \`golem extension\` manages.`,
    };
  const extension = readInstalled(folder);
  const { version, sdk } = editionOf(extension);
  const title = `${name} ${version}`;
  const provenance = readProvenance(extension);
  if (!provenance) {
    const message = `${title} has no record of where it came from. Name its npm package, folder, tarball or git URL once, and \`golem upgrade\` works from then on: golem install <source> --force`;
    return { name, state: "skipped", message, installed: { version, sdk } };
  }
  const hidden = (text: string): string => withoutCredentials(text, provenance);
  const known = { name, source: hidden(labelOf(provenance.source)), installed: { version, sdk } };

  return inTemporaryFolder(async (work): Promise<Result> => {
    const [fetched, { held, ...comparison }] = await withProgress(async (progress) => {
      progress(`Checking ${name} against ${known.source}`);
      const fetched = await fetchAgain(provenance, work);
      const { name: other, packageJson } = fetched.manifest;
      if (other !== name || ownerOfState(packageJson) !== extension.packageName)
        throw new SetupError(
          `${known.source} is now another package, ${ownerOfState(packageJson)}. To add that, use \`golem install\`.`,
        );
      return [fetched, await compareWithSource(extension, fetched)] as const;
    }).catch((error) => {
      throw new SetupError(`${title} could not be checked: ${describeThrown(error)}`);
    });
    const found = { ...known, ...comparison, notes: comparison.notes.map(hidden) };
    const reasons = comparison.reasons.join("; ") || (force && "its dependencies were installed anew");
    if (!reasons) return { ...found, state: "current", message: `${title} is up to date.` };
    if (held && !isNamed) {
      const message = `${title} is held back (${reasons}), because ${held}. To take it: golem upgrade ${name}`;
      return { ...found, state: "held", message };
    }
    if (check) return { ...found, state: "outdated", message: `${title} is out of date: ${reasons}.` };
    const upgrade = await report(await atTerminal((options) => installFetched(fetched, options), { force: true }));
    const message = `${name} was upgraded: ${reasons}. To go back: golem rollback ${name}`;
    return { ...found, state: "upgraded", message, upgrade };
  }).catch((error) => ({ ...known, state: "failed", message: hidden(describeThrown(error)) }));
}
