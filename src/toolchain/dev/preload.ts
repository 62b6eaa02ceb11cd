import { Session } from "node:inspector";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { PreparedModules } from "../../start/modules/prepare.js";

const NOT_RUN = "golem: linked, not run";

/**
 * Loads modules without running them, and gives whether that worked. Node reads and links a whole graph before it runs
 * any of it, and runs no more once one module has thrown.
 */
export async function link({ packages }: PreparedModules): Promise<boolean> {
  const entries = [...packages.values()].flatMap(({ folder, record }) =>
    Object.values(record.modules).map(({ file }) => pathToFileURL(join(folder, file)).href),
  );
  const imports = [asUrl(`throw "${NOT_RUN}";`), ...entries].map((url) => `import ${JSON.stringify(url)};`);
  process.setSourceMapsEnabled(true);
  return import(asUrl(imports.join(""))).then(
    () => false,
    (thrown) => thrown === NOT_RUN,
  );
}

function asUrl(code: string): string {
  return `data:text/javascript,${encodeURIComponent(code)}`;
}

/** Only the inspector can list ES modules. */
export function loadedFiles(): string[] {
  const files = Object.keys(createRequire(import.meta.url).cache);
  const session = new Session();
  session.connect();
  session.on("Debugger.scriptParsed", ({ params: { url } }) => {
    if (url.startsWith("file:")) files.push(fileURLToPath(url));
  });
  session.post("Debugger.enable");
  session.disconnect();
  return files;
}
