import { realpathSync } from "node:fs";
import { isBuiltin } from "node:module";
import { isAbsolute, join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Plugin } from "esbuild";
import { SDK_NAME, SDK_ROOT } from "../../runtime/manifest/own-package.js";
import { findPackage, packageOfSpecifier } from "../../runtime/manifest/package-json.js";
import { isInNodeModules } from "../../runtime/modules/fingerprint.js";
import { type CompileRequest, portablePath } from "../../runtime/modules/record.js";

const OWN_LOOKUP = Symbol("own lookup");

/**
 * Leaves installed packages to Node, and bundles the rest, such as what tsconfig `paths` name. The cache may be far
 * from `node_modules`, so code for it imports packages by their full paths.
 */
export function externalPackages(
  { root, target }: CompileRequest,
  seen?: Record<"files" | "packages", Set<string>>,
): Plugin {
  return {
    name: "packages",
    setup(bundler) {
      bundler.onResolve({ filter: /^[^./]/ }, async ({ path, kind, importer, resolveDir, pluginData }) => {
        if (pluginData === OWN_LOOKUP || isBuiltin(path) || isAbsolute(path)) return undefined;
        const name = packageOfSpecifier(path);
        const installed = findPackage(resolveDir, name);
        // A folder of loose files has no copy of this package, and gets the running one.
        const borrowsSdk = name === SDK_NAME && !installed;
        const lookup = {
          kind,
          pluginData: OWN_LOOKUP,
          ...(borrowsSdk ? { resolveDir: SDK_ROOT } : { resolveDir, importer }),
        };
        const { path: file, errors } = await bundler.resolve(path, lookup);
        // An optional dependency is loaded on demand, where its absence can be caught.
        if (errors.length > 0) return kind === "import-statement" ? undefined : { external: true };

        const inPackage = installed !== undefined && file.startsWith(join(realpathSync(installed), "/"));
        const isPackageCode = borrowsSdk || inPackage || isInNodeModules(portablePath(root, file));
        // Node 20 can import neither TypeScript nor, without an attribute, JSON.
        if (!isPackageCode || /\.([cm]?tsx?|json)$/.test(file)) return undefined;
        seen?.packages.add(name);
        seen?.files.add(file).add(join(installed ?? join(root, "node_modules", name), "package.json"));
        if (target === "dist") return { external: true };
        return { external: true, path: kind.startsWith("require") ? file : pathToFileURL(file).href };
      });
    },
  };
}
