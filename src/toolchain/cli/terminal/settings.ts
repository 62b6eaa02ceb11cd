import { setTimeout } from "node:timers/promises";
import { SetupError } from "../../../core/protocol/errors.js";
import { printable } from "../../../core/util/text.js";
import { isHidden } from "../../../installed/stored-settings.js";
import { type Configurable, settingValueProblem } from "../../packaging/install/config.js";
import { answered } from "./prompts.js";

/** For the rest of a paste to arrive, which the shell would otherwise run. */
const PASTE_MS = 200;

/** Asks at the terminal. A setting that gets no answer is left out. */
export async function askForSettings(
  { name: extension, settings }: Configurable,
  names: string[],
): Promise<Map<string, string>> {
  const { password, text } = await import("@clack/prompts");
  const answers = new Map<string, string>();
  for (const name of names) {
    let isPastedLines = false;
    const notice = (keys: Buffer | string): void => {
      isPastedLines ||= /[\r\n][^\r\n]/.test(String(keys));
    };
    process.stdin.on("data", notice);
    const answer = await (isHidden(name, settings) ? password : text)({
      output: process.stderr,
      message: printable([`${name}:`, settings[name]?.description, "(Enter skips it.)"].filter(Boolean).join(" ")),
      validate: (value) => settingValueProblem(name, value ?? ""),
    });
    process.stdin.off("data", notice);
    if (isPastedLines) {
      process.stdin.resume();
      await setTimeout(PASTE_MS);
      process.stdin.pause();
      throw new SetupError(
        `${name} was not set, because a prompt takes only one line. Give it from a file: golem config ${extension} ${name} < file`,
      );
    }
    const value = answered<string | undefined>(answer);
    if (value) answers.set(name, value);
  }
  return answers;
}
