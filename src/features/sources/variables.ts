import { homedir } from "node:os";
import { basename, sep } from "node:path";
import { isSecretVariable } from "../../core/environment/settings.js";
import type { Extension } from "../../core/extension/extension.js";
import { SetupError } from "../../core/protocol/errors.js";

const VARIABLE = /\$\{(?:env:)?([A-Za-z_]\w*)(?::-([^}]*))?\}/g;
/** What only another client can fill in. Arguments may hold a script, so in them nothing else is refused. */
const FOREIGN = /\$\{(?:(?:input|config|command|workspaceFolder):[A-Za-z_]|(?:\{ *)?(?:secrets|user_config)\.)[^}]*\}+/;
const UNKNOWN = /\$\{\w+:[A-Za-z_][^}]*\}/;

/** The data folder, and the variables that editors fill in by themselves. */
const PREDEFINED = new Map<string, (extension: Extension) => string>([
  ["dataDir", ({ state }) => state.pathIn("data", [])],
  ["workspaceFolder", () => process.cwd()],
  ["workspaceFolderBasename", () => basename(process.cwd())],
  ["userHome", () => homedir()],
  ["pathSeparator", () => sep],
]);

/** The variables that a source's settings name with no fallback. A disabled source needs none. */
export function requiredVariables(settings: object): string[] {
  if ("disabled" in settings && settings.disabled) return [];
  const named = [...JSON.stringify(settings).matchAll(VARIABLE)];
  return named.flatMap(([, name = "", fallback]) => (fallback === undefined && !PREDEFINED.has(name) ? [name] : []));
}

/** Replaces `${VAR}`, `${env:VAR}` and `${VAR:-fallback}` in a source's settings. `label` is how a message names it. */
export function expandVariables<Settings extends object>(
  extension: Extension,
  label: string,
  settings: Settings,
): Settings {
  const { env, manifest, secrets } = extension;
  function fill(_whole: string, variable: string, fallback: string | undefined): string {
    if (variable === "GOLEM_TOKEN") throw new SetupError(`${label} asks for GOLEM_TOKEN, which is only for the host.`);
    const given = env[variable] ?? PREDEFINED.get(variable)?.(extension);
    const value = fallback === undefined ? given : given || fallback;
    if (value === undefined)
      throw new SetupError(`${label} needs ${variable}, which is not set. Set it, or give it a default in golem.env.`);
    if (isSecretVariable(variable, value, manifest.env ?? {})) secrets.add(value);
    return value;
  }
  return JSON.parse(JSON.stringify(settings), function (this: unknown, _key, value: unknown) {
    if (typeof value !== "string") return value;
    const rest = value.replace(VARIABLE, "");
    const [form] = FOREIGN.exec(rest) ?? (Array.isArray(this) ? null : UNKNOWN.exec(rest)) ?? [];
    if (form) throw unfillable(label, form);
    return value.replace(VARIABLE, fill);
  });
}

function unfillable(label: string, form: string): SetupError {
  const name = (form.match(/\w+/g) ?? []).slice(1).join("_").toUpperCase();
  return new SetupError(
    `${label} has ${form}, which only another program can fill in. Write \${${name}}, and declare ${name} in golem.env.`,
  );
}
