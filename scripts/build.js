import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import {
  chmodSync,
  existsSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const dist = join(root, "dist");

// npm runs this on every pack, and on every install of a project that links this checkout.
const stamp = fingerprint();
if (!existsSync(join(dist, ".stamp")) || readFileSync(join(dist, ".stamp"), "utf8") !== stamp) await rebuild();

function fingerprint() {
  const sources = readdirSync(join(root, "src"), { recursive: true }).filter((file) => file.endsWith(".ts"));
  const hash = createHash("sha256");
  for (const file of [...sources.sort().map((source) => join("src", source)), "scripts/build.js", "package.json"]) {
    hash.update(file).update(readFileSync(join(root, file)));
  }
  return hash.digest("hex");
}

async function rebuild() {
  const { build } = await import("esbuild");
  const outdir = mkdtempSync(join(root, ".dist-"));
  try {
    // Node spends most of a millisecond on each module, so a start-up that loaded our sources one by one would double.
    const common = {
      absWorkingDir: root,
      outdir,
      bundle: true,
      packages: "external",
      platform: "node",
      target: "node20.19",
    };
    const entryPoints = {
      index: "src/index.ts",
      testing: "src/testing/index.ts",
      cli: "src/cli/main.ts",
      compiler: "src/compile/compiler/main.ts",
    };
    await build({ ...common, entryPoints, format: "esm", splitting: true, chunkNames: "[name]-[hash]" });
    // CommonJS spares the heartbeat's thread the memory of a second ES module loader.
    const worker = { "lease-worker": "src/runtime/lease/worker.ts" };
    await build({ ...common, entryPoints: worker, format: "cjs", outExtension: { ".js": ".cjs" } });
    const tsc = join(dirname(createRequire(import.meta.url).resolve("typescript/package.json")), "bin", "tsc");
    const emit = [
      "--noEmit",
      "false",
      "--declaration",
      "--emitDeclarationOnly",
      "--stripInternal",
      "--outDir",
      join(outdir, "types"),
    ];
    execFileSync(process.execPath, [tsc, ...emit], { cwd: root, stdio: ["ignore", 2, 2] });
    writeFileSync(join(outdir, ".stamp"), stamp);
    rmSync(dist, { recursive: true, force: true });
    chmodSync(outdir, 0o755);
    renameSync(outdir, dist);
  } finally {
    rmSync(outdir, { recursive: true, force: true });
  }
}
