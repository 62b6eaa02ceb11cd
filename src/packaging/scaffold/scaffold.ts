import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import validatePackageName from "validate-npm-package-name";
import { SDK_NAME, SDK_ROOT } from "../../manifest/own-package.js";
import { type PackageJson, readPackageJson } from "../../manifest/package-json.js";
import { SetupError } from "../../protocol/errors.js";
import { extensionNameOf, extensionNameProblem } from "../../protocol/names.js";
import { sdkDependency } from "./sdk-spec.js";

const TEMPLATES = join(SDK_ROOT, "templates");
/** Files for every template. They are stored without their leading dot, since npm leaves .gitignore out of a package. */
const COMMON = join(TEMPLATES, "_common");
const NOT_COPIED = ["node_modules", "dist", "package-lock.json", ".env"];

export function listTemplates(): { name: string; description: string }[] {
  return readdirSync(TEMPLATES).flatMap((name) => {
    const description = readPackageJson(join(TEMPLATES, name))?.description;
    return description ? [{ name, description }] : [];
  });
}

export function packageNameProblem(name: string): string | undefined {
  const { errors = [], warnings = [] } = validatePackageName(name);
  const [reason] = [...errors, ...warnings];
  if (reason) return `npm refuses the name ${JSON.stringify(name)}: ${reason}.`;
  if (name === SDK_NAME) return `a project cannot be named ${SDK_NAME}, since it depends on that package.`;
  return extensionNameProblem(extensionNameOf(name));
}

export function folderProblem(folder: string): string | undefined {
  if (!existsSync(folder)) return undefined;
  // A repository that was just made or cloned is as good as empty.
  const isEmpty = statSync(folder).isDirectory() && readdirSync(folder).every((entry) => entry === ".git");
  return isEmpty ? undefined : `${folder} is not an empty folder. Choose a new one.`;
}

/** Leaves nothing behind if it fails. */
export async function scaffold(project: {
  folder: string;
  template: string;
  name: string;
  sdk?: string;
}): Promise<void> {
  const { folder, template, name, sdk } = project;
  const problem = folderProblem(folder);
  if (problem) throw new SetupError(problem);
  const created = mkdirSync(folder, { recursive: true });
  try {
    const source = join(TEMPLATES, template);
    cpSync(source, folder, { recursive: true, filter: (path) => !NOT_COPIED.includes(basename(path)) });
    for (const entry of readdirSync(COMMON))
      cpSync(join(COMMON, entry), join(folder, `.${entry}`), { recursive: true });

    const packageJson = readPackageJson(source) as PackageJson;
    const dependencies = { ...packageJson.dependencies, [SDK_NAME]: await sdkDependency(folder, sdk) };
    writeFileSync(join(folder, "package.json"), `${JSON.stringify({ ...packageJson, name, dependencies }, null, 2)}\n`);
    const readme = join(folder, "README.md");
    writeFileSync(
      readme,
      readFileSync(readme, "utf8").replace(/^# .*/, () => `# ${name}`),
    );
  } catch (error) {
    const written = created
      ? [created]
      : readdirSync(folder).flatMap((entry) => (entry === ".git" ? [] : [join(folder, entry)]));
    for (const path of written) rmSync(path, { recursive: true, force: true });
    throw error;
  }
}
