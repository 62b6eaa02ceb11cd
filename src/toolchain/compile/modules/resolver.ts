import { realpathSync } from "node:fs";
import { isBuiltin } from "node:module";
import { dirname, isAbsolute, join } from "node:path";
import { fileURLToPath } from "node:url";
import { type BuildContext, type BuildOptions, context, type PluginBuild } from "esbuild";
import { SDK_NAME, SDK_ROOT } from "../../../core/environment/own-package.js";
import { findPackage, packageOfSpecifier } from "../../../core/environment/package-json.js";
import { importCandidates, isFile } from "../../../core/environment/source-files.js";
import { isInNodeModules } from "../../../start/modules/fingerprint.js";
import { isRelative } from "../../../start/modules/loader/module-map.js";
import { portablePath } from "../../../start/modules/record.js";
import { aliasTargets, type Configs } from "../checker/configs.js";

/** Node's own rules, without the "module" condition and field that only bundlers follow. */
export const AS_NODE: BuildOptions = {
  platform: "node",
  conditions: [],
  mainFields: ["main"],
  resolveExtensions: [".ts", ".tsx", ".js", ".jsx", ".json", ".node"],
  tsconfigRaw: "{}",
  bundle: true,
  write: false,
  logLevel: "silent",
};

export interface Resolution {
  file: string;
  /** What followed the path in the specifier, such as `?v=2`. */
  suffix?: string;
  /** Set for a file that was reached by the name of a package that has it. `folder` is where that is installed. */
  inPackage?: { name: string; folder: string | undefined };
}

export type Condition = "import" | "require";

/** Finds the file that a specifier means: by TypeScript's rules for paths and aliases, and by Node's for packages. */
export class Resolver {
  readonly #root: string;
  readonly #configs: Configs;
  readonly #known = new Map<string, Promise<Resolution | undefined>>();
  #lent: Promise<{ bundler: PluginBuild; lender: BuildContext }> | undefined;

  private constructor(root: string, configs: Configs) {
    this.#root = root;
    this.#configs = configs;
  }

  static async using<Value>(
    root: string,
    configs: Configs,
    work: (resolver: Resolver) => Promise<Value>,
  ): Promise<Value> {
    const resolver = new Resolver(root, configs);
    try {
      return await work(resolver);
    } finally {
      await (await resolver.#lent)?.lender.dispose();
    }
  }

  /** `"node"` for what Node resolves with no file, such as a built-in module. */
  async resolve(specifier: string, importer: string, condition: Condition): Promise<Resolution | "node" | undefined> {
    if (isBuiltin(specifier) || /^(node|data|https?):/.test(specifier)) return "node";
    const written = specifier.startsWith("file:") ? fileURLToPath(specifier) : specifier;
    const [, path = "", suffix] = /^(.+?)([?#].*)?$/s.exec(written) ?? [];
    const exact = this.#findFile(written, importer);
    const file = exact ?? (suffix && this.#findFile(path, importer));
    if (file) return { file: realpathSync(file), suffix: exact ? undefined : suffix };
    const key = JSON.stringify([written, dirname(importer), condition]);
    if (!this.#known.has(key)) this.#known.set(key, this.#findByNodesRules(written, importer, condition));
    return this.#known.get(key);
  }

  /** The files that a path or an alias can mean, best first. */
  candidates(specifier: string, importer: string): string[] {
    const beside = (): string => join(dirname(importer), specifier, /(^|\/)\.\.?$/.test(specifier) ? "/" : "");
    const paths = isAbsolute(specifier)
      ? [specifier]
      : isRelative(specifier)
        ? [beside()]
        : aliasTargets(this.#configs.of(importer), specifier);
    return paths.flatMap((path) => importCandidates(path, importer));
  }

  #findFile(specifier: string, importer: string): string | undefined {
    return this.candidates(specifier, importer).find(isFile);
  }

  async #findByNodesRules(specifier: string, importer: string, condition: Condition): Promise<Resolution | undefined> {
    const name = packageOfSpecifier(specifier);
    const isPath = isRelative(specifier) || isAbsolute(specifier);
    const folder = isPath ? undefined : findPackage(dirname(importer), name);
    // A folder of loose files has no copy of this package, and gets the running one.
    const borrowsSdk = name === SDK_NAME && !folder;
    // Seen from inside the installed package, its name cannot mean a project of the same name.
    const resolveDir = borrowsSdk ? SDK_ROOT : (folder ?? dirname(importer));
    const kind = condition === "import" ? "import-statement" : "require-call";
    this.#lent ??= borrowResolver(this.#root);
    const { path: file, errors } = await (await this.#lent).bundler.resolve(specifier, { kind, resolveDir });
    if (errors.length > 0) return undefined;
    const isLinked = folder !== undefined && file.startsWith(join(realpathSync(folder), "/"));
    const isPackageCode = !isPath && (borrowsSdk || isLinked || isInNodeModules(portablePath(this.#root, file)));
    return { file, inPackage: isPackageCode ? { name, folder } : undefined };
  }
}

/** esbuild lends its resolver only to a plugin, for as long as that plugin's build context lives. */
async function borrowResolver(root: string): Promise<{ bundler: PluginBuild; lender: BuildContext }> {
  let bundler: PluginBuild | undefined;
  const setup = (given: PluginBuild): void => {
    bundler = given;
  };
  const lender = await context({ ...AS_NODE, absWorkingDir: root, plugins: [{ name: "resolver", setup }] });
  return { bundler: bundler as PluginBuild, lender };
}
