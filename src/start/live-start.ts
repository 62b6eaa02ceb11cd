import { Session } from "node:inspector";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { COMPILER_FILE, SDK_ROOT } from "../core/environment/own-package.js";
import { SetupError } from "../core/protocol/errors.js";
import { exit } from "./exit.js";
import { type Overrides, readManifest } from "./manifest/manifest.js";
import { type PreparedModules, prepareModules } from "./modules/prepare.js";
import type { Snapshot, Supervisor } from "./supervision.js";

const NOT_RUN = "golem: linked, not run";

/** The version on disk, compiled by the compiler that `golem dev` keeps. A standby gives it only once it has begun. */
export async function liveVersion(supervisor: Supervisor, overrides: Overrides): Promise<Snapshot> {
  const prepare = async (): Promise<Snapshot> => {
    const manifest = readManifest(".", overrides);
    const modules = await prepareModules(manifest, async (request) => {
      supervisor.tell({ type: "compile", request, compiler: join(SDK_ROOT, COMPILER_FILE) });
      const { compiled, problem = "", files } = await supervisor.waitFor("compilation");
      if (!compiled) throw new SetupError(problem, { files });
      return compiled;
    });
    return { manifest, modules };
  };
  if (supervisor.launch === "standby") {
    // Code that does not compile has been reported by the start before this one.
    const earlier = await prepare().catch(() => undefined);
    const since = Date.now();
    // Node would remember the failure, even after a mend.
    if (earlier && !(await link(earlier.modules))) await exit(0);
    supervisor.tell({ type: "standing-by", files: loadedFiles(), since });
    await supervisor.waitFor("begin");
    supervisor.tell({ type: "begun" });
  }
  const version = await prepare();
  // Node walks the whole graph to link it, which takes several times as long once calls are being tracked. A failure
  // shows again when the code is imported.
  if (supervisor.launch === "standby") await link(version.modules);
  return version;
}

/** Node reads and links a whole graph before it runs any of it, and runs no more once one module has thrown. */
async function link({ packages }: PreparedModules): Promise<boolean> {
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
function loadedFiles(): string[] {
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
