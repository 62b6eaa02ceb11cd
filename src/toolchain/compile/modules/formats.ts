import { dirname } from "node:path";
import { type BuildFailure, build, type Plugin } from "esbuild";
import { SDK_NAME } from "../../../core/environment/own-package.js";
import { findUp, readPackageJson } from "../../../core/environment/package-json.js";
import type { Memo } from "../checker/project.js";
import { AS_NODE } from "./resolver.js";
import { isConverted, type Link, reachableFrom, type Script } from "./types.js";

/** The format that a file's extension or its package gives it, if either does. */
export function declaredFormat(file: string): Script["format"] | undefined {
  const letter = /\.([cm])[jt]s$/.exec(file)?.[1];
  if (letter) return letter === "m" ? "esm" : "cjs";
  const folder = findUp(dirname(file), "package.json");
  const type = folder && readPackageJson(folder)?.type;
  return type === "module" ? "esm" : type === "commonjs" ? "cjs" : undefined;
}

/** Whether a script that is written with `import` could change from CommonJS to an ES module. */
export function mayBeEsm(file: string): boolean {
  return !/\.c[jt]s$/.test(file);
}

/** Whether some script that would run as CommonJS awaits at its top level, or imports something that does. */
export async function awaitsInCommonJs(scripts: Script[], memo: Memo): Promise<boolean> {
  const isStatic = ({ reference }: Link): boolean => reference.kind === "import";
  const converted = scripts.filter((script) => isConverted(script) && mayBeEsm(script.file));
  const reached = reachableFrom(converted, isStatic);
  if (reached.some(({ scan }) => scan.hasTopLevelAwait)) return true;
  const packageFiles = reached
    .flatMap(({ links }) => links.filter(isStatic))
    .flatMap(({ target }) => (target.kind === "external" && target.inPackage?.name !== SDK_NAME ? [target.file] : []));
  const modules = [...new Set(packageFiles)].filter((file) => declaredFormat(file) === "esm");
  return modules.length > 0 && memo.get("packages await", [modules.join("\0")], () => packagesAwait(modules));
}

/** esbuild refuses to make CommonJS of such code, which is the quickest way to search a package for it. */
async function packagesAwait(entryPoints: string[]): Promise<boolean> {
  const staticOnly: Plugin = {
    name: "static imports",
    setup: (bundler) =>
      bundler.onResolve({ filter: /./ }, ({ kind }) =>
        kind === "dynamic-import" || kind === "require-call" ? { external: true } : undefined,
      ),
  };
  const options = { ...AS_NODE, entryPoints, outdir: "unused", format: "cjs" as const, plugins: [staticOnly] };
  const { errors } = await build(options).catch((failure: BuildFailure) => failure);
  return errors.some(({ text }) => text.startsWith("Top-level await"));
}
