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
const BUILD_FILES = ["scripts/build.js", "scripts/bundle.js", "package.json"];

// npm runs this on every pack, and on every install of a project that links this checkout.
const stamp = fingerprint();
if (!existsSync(join(dist, ".stamp")) || readFileSync(join(dist, ".stamp"), "utf8") !== stamp) await rebuild();

function fingerprint() {
  const sources = readdirSync(join(root, "src"), { recursive: true }).filter((file) => /\.(tsx?|css|svg)$/.test(file));
  const hash = createHash("sha256");
  for (const file of [...sources.sort().map((source) => join("src", source)), ...BUILD_FILES]) {
    hash.update(file).update(readFileSync(join(root, file)));
  }
  return hash.digest("hex");
}

async function rebuild() {
  const { bundle } = await import("./bundle.js");
  const outdir = mkdtempSync(join(root, ".dist-"));
  try {
    await bundle(root, outdir);
    const tsc = join(dirname(createRequire(import.meta.url).resolve("typescript/package.json")), "bin", "tsc");
    const emit = ["--noEmit", "false", "--declaration", "--emitDeclarationOnly", "--stripInternal"];
    execFileSync(process.execPath, [tsc, ...emit, "--outDir", join(outdir, "types")], {
      cwd: root,
      stdio: ["ignore", 2, 2],
    });
    writeFileSync(join(outdir, ".stamp"), stamp);
    rmSync(dist, { recursive: true, force: true });
    chmodSync(outdir, 0o755);
    renameSync(outdir, dist);
  } finally {
    rmSync(outdir, { recursive: true, force: true });
  }
}
