import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { extract } from "tar";

const cache = fileURLToPath(new URL("../.cache", import.meta.url));
const VERSION = "24.0.0";
const ENTRY = "package/generated/api.github.com.json";

/** Gives the path of GitHub's OpenAPI document. Its package unpacks to 400 MB, so only this file is taken from it. */
export async function githubDocument() {
  const file = join(cache, `github-${VERSION}.json`);
  if (existsSync(file)) return file;
  mkdirSync(cache, { recursive: true });
  const staging = mkdtempSync(join(cache, "github-"));
  try {
    const { stdout } = await execa("npm", ["pack", "--silent", `@octokit/openapi@${VERSION}`], { cwd: staging });
    await extract({ file: join(staging, stdout.trim()), cwd: staging }, [ENTRY]);
    renameSync(join(staging, ENTRY), file);
    return file;
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) await githubDocument();
