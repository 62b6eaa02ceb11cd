import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { SDK_NAME } from "../../../core/environment/own-package.js";
import { type PackageJson, readPackageJson, writePackageJson } from "../../../core/environment/package-json.js";
import { SetupError } from "../../../core/protocol/errors.js";
import { extensionNameOf } from "../../../core/protocol/names.js";
import { programsOf } from "../program.js";
import { kindOf } from "../specs.js";
import { sdkDependency } from "./sdk-spec.js";
import { TEMPLATES } from "./templates.js";

interface Project {
  folder: string;
  template: string;
  name: string;
  sdk?: string;
}

/** Files for every template. */
const COMMON = join(TEMPLATES, "_common");
/** Stored without their leading dot, since npm leaves some such files out of a package. */
const HIDDEN = ["github", "gitignore", "npmrc", "vscode"];
const NOT_COPIED = ["node_modules", "dist", "package-lock.json", ".env"];

/** Leaves nothing behind if it fails. */
export async function scaffold({ folder, template, name, sdk }: Project): Promise<void> {
  const problem = folderProblem(folder);
  if (problem) throw new SetupError(problem);
  const created = mkdirSync(folder, { recursive: true });
  try {
    const source = join(TEMPLATES, template);
    copyContents(source, folder);
    copyContents(COMMON, folder);

    const packageJson = readPackageJson(source) as PackageJson;
    const dependencies = { ...packageJson.dependencies, [SDK_NAME]: await sdkDependency(folder, sdk) };
    // With `exports`, Node and TypeScript would take an import of the project's name to mean the project.
    const entry = Object.hasOwn(dependencies, name) ? { exports: undefined, main: packageJson.exports } : {};
    const [program] = Object.values(programsOf(packageJson));
    const bin = program && { [`${extensionNameOf(name)}-mcp`]: program };
    writePackageJson(folder, { ...packageJson, name, bin, dependencies, ...entry });
    const kind = kindOf(dependencies[SDK_NAME]);
    if (kind === "git" || kind === "remote")
      appendFileSync(join(folder, ".npmrc"), `# npm 12 needs this to install ${SDK_NAME}.\nallow-${kind}=root\n`);
    const readme = readFileSync(join(folder, "README.md"), "utf8").replace(/^# .*/, () => `# ${name}`);
    writeFileSync(join(folder, "README.md"), readme);
  } catch (error) {
    const written = created
      ? [created]
      : readdirSync(folder).flatMap((entry) => (entry === ".git" ? [] : [join(folder, entry)]));
    for (const path of written) rmSync(path, { recursive: true, force: true });
    throw error;
  }
}

export function folderProblem(folder: string): string | undefined {
  if (!existsSync(folder)) return undefined;
  // A repository that was just made or cloned is as good as empty.
  const isEmpty = statSync(folder).isDirectory() && readdirSync(folder).every((entry) => entry === ".git");
  return isEmpty ? undefined : `${folder} is not an empty folder. Choose a new one.`;
}

/** `cpSync` would keep the modes of a read-only install, and make a project that cannot be edited. */
function copyContents(from: string, to: string): void {
  mkdirSync(to, { recursive: true });
  for (const name of readdirSync(from).filter((entry) => !NOT_COPIED.includes(entry))) {
    const [source, target] = [join(from, name), join(to, HIDDEN.includes(name) ? `.${name}` : name)];
    if (statSync(source).isDirectory()) copyContents(source, target);
    else writeFileSync(target, readFileSync(source));
  }
}
