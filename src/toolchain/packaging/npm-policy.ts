import { join, relative, resolve, sep } from "node:path";
import { type PackageJson, readJsonFile } from "../../core/environment/package-json.js";
import { isObject, parseJson } from "../../core/protocol/json.js";
import { shellWord } from "../../core/util/shell.js";
import { kindOf, localPathOf, productionDependencies } from "./specs.js";

// npm reads `allowScripts` and `overrides` only in the package.json at the top of a tree, which in an install is ours.

/** A package.json, and the folder where its relative paths start. */
export interface Author {
  packageJson: PackageJson;
  folder: string;
}

/** A package whose install script nobody has allowed or denied. npm 12 skips it, and npm 11 only reports it. */
export interface Unreviewed {
  folder: string;
  name: string;
  /** What stands for it in `allowScripts`. */
  key: string;
}

/** `moved` gives the spec that a local package is installed from, if that is not its own path. */
export function allowScriptsOf(
  authors: Author[],
  allowed: string[],
  moved: (path: string) => string | undefined,
): Record<string, unknown> {
  const entries = authors.flatMap(({ packageJson: { allowScripts }, folder }) =>
    Object.entries(isObject(allowScripts) ? allowScripts : {}).map(([key, value]): [string, unknown] => {
      const path = localPathOf(key) && resolve(folder, localPathOf(key) as string);
      return [path ? (moved(path) ?? `file:${path}`) : key, value];
    }),
  );
  const policy = Object.fromEntries([...allowed.map((key) => [key, true]), ...entries]);
  // Our own dependency works without its script, since its program comes in a package.
  return Object.keys(policy).some((key) => /^esbuild(@|$)/.test(key)) ? policy : { esbuild: false, ...policy };
}

/** An author's `overrides`, with no `$name` or relative path. npm refuses one for a dependency of the top. */
export function overridesOf({ packageJson, folder }: Author, top: string[]): unknown {
  const declared = { ...(packageJson.devDependencies as object), ...productionDependencies(packageJson) };
  function translate(value: unknown): unknown {
    if (isObject(value)) return Object.fromEntries(Object.entries(value).map(([key, rule]) => [key, translate(rule)]));
    const spec = `${value}`.replace(/^\$(.+)/, (reference, name) => declared[name] ?? reference);
    const path = localPathOf(spec);
    return path ? `file:${resolve(folder, path)}` : spec;
  }
  const rules = Object.entries(isObject(packageJson.overrides) ? packageJson.overrides : {});
  return translate(Object.fromEntries(rules.filter(([key]) => !top.includes(key.replace(/(?<=.)@.*/, "")))));
}

/** `report` is what `npm install --json` printed in `root`. */
export function unreviewedIn(root: string, report: string): Unreviewed[] {
  const { unreviewedScripts = [] } = (parseJson(report) ?? {}) as {
    unreviewedScripts?: { name: string; path: string; scripts: object }[];
  };
  const lock = readJsonFile(join(root, "package-lock.json")) as
    | { packages: Record<string, { resolved?: string } | undefined> }
    | undefined;
  // A package's `prepare` has run when it was packed.
  const skipped = unreviewedScripts.filter(({ scripts }) => Object.keys(scripts).some((event) => event !== "prepare"));
  return skipped.map(({ name, path }) => {
    const { resolved = "" } = lock?.packages[relative(root, path).replaceAll(sep, "/")] ?? {};
    const local = localPathOf(resolved);
    if (local) return { folder: path, name, key: `file:${resolve(root, local)}` };
    const isNamed = kindOf(resolved) === "registry" || resolved.includes(`/${name}/`);
    return { folder: path, name, key: isNamed && kindOf(resolved) !== "git" ? name : resolved.replace(/#.*/, "") };
  });
}

/** Names the packages whose scripts were skipped, and how the person who installs can allow them. */
export function skippedWarning(skipped: Unreviewed[], allowedByPerson: string[]): string {
  const setting = `allow-scripts=${[...new Set([...allowedByPerson, ...skipped.map(({ key }) => key)])].join(",")}`;
  return (
    `npm did not run the install scripts of ${namesOf(skipped)}, so a part of the extension may be missing. ` +
    `If you trust them, run \`npm config set ${shellWord(setting)} --location=user\`, and install it again, or add --force to \`golem upgrade\`.`
  );
}

/** The same for the author. */
export function unreviewedWarning(unreviewed: Unreviewed[]): string {
  const entries = JSON.stringify(Object.fromEntries(unreviewed.map(({ key }) => [key, true])));
  return (
    `npm 12 does not run the install scripts of ${namesOf(unreviewed)} for your users. ` +
    `Add "allowScripts": ${entries} to package.json, with false for a script that is not needed.`
  );
}

function namesOf(packages: Unreviewed[]): string {
  return [...new Set(packages.map(({ name }) => name))].join(", ");
}
