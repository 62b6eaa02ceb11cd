import { isSecret, type Settings } from "../../../runtime/manifest/settings.js";
import { printable } from "../../../runtime/util/text.js";
import { settingValueProblem } from "../../packaging/install/config.js";
import { answered } from "./prompts.js";

/** Nobody has said what an undeclared setting holds, so it is treated as a secret. */
export function isHidden(name: string, settings: Settings): boolean {
  return Object.hasOwn(settings, name) ? isSecret(name, settings) : name !== "GOLEM_LOG";
}

/** Asks at the terminal. A setting that gets no answer is left out. */
export async function askForSettings(names: string[], settings: Settings): Promise<Map<string, string>> {
  const { password, text } = await import("@clack/prompts");
  const answers = new Map<string, string>();
  for (const name of names) {
    const answer = await (isHidden(name, settings) ? password : text)({
      output: process.stderr,
      message: printable([`${name}:`, settings[name]?.description, "(Enter skips it.)"].filter(Boolean).join(" ")),
      validate: (value) => settingValueProblem(name, value ?? ""),
    });
    const value = answered<string | undefined>(answer);
    if (value) answers.set(name, value);
  }
  return answers;
}
