import { spawn } from "node:child_process";
import { parseCommandString } from "execa";
import open from "open";

/** `program` is the value of BROWSER. A failure is passed over, since the address has been printed. */
export async function openBrowser({ href }: URL, program: string | undefined): Promise<void> {
  const [command, ...args] = parseCommandString(program ?? "");
  if (!command) return void (await open(href).catch(() => undefined))?.on("error", () => {});
  const filled = args.includes("%s") ? args.map((word) => (word === "%s" ? href : word)) : [...args, href];
  spawn(command, filled, { stdio: "ignore", detached: true })
    .on("error", () => {})
    .unref();
}
