import { runningExtension } from "../extension/extension.js";
import { SetupError } from "../protocol/errors.js";

const VARIABLE = /\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}/g;

/** Those that a source's settings name with no fallback. */
export function requiredVariables(settings: object): string[] {
  const named = [...JSON.stringify(settings).matchAll(VARIABLE)];
  return named.flatMap(([, variable = "", fallback]) => (fallback === undefined ? [variable] : []));
}

export function isSecretVariable(variable: string): boolean {
  return /TOKEN|SECRET|PASSWORD|KEY/i.test(variable);
}

/** Replaces `${VAR}` and `${VAR:-fallback}` in a source's settings. `label` is how a message names the source. */
export function expandVariables<Settings extends object>(label: string, settings: Settings): Settings {
  const expand = (text: string): string =>
    text.replace(VARIABLE, (_whole, variable: string, fallback: string | undefined) => {
      if (variable === "GOLEM_TOKEN")
        throw new SetupError(`${label} asks for GOLEM_TOKEN, which is only for the host.`);
      const value = fallback === undefined ? process.env[variable] : process.env[variable] || fallback;
      if (value === undefined)
        throw new SetupError(
          `${label} needs ${variable}, which is not set. Set it, or give it a default in golem.env.`,
        );
      if (isSecretVariable(variable)) runningExtension.secrets.add(value);
      return value;
    });
  return JSON.parse(JSON.stringify(settings), (_key, value) => (typeof value === "string" ? expand(value) : value));
}
