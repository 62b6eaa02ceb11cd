import { PassThrough } from "node:stream";
import { vi } from "vitest";
import { createExtension, lazy, setMainExtension } from "../../dist/internal.js";
import { latestExtension } from "./in-process.js";

/**
 * Runs a command that loads none of the author's code in this process, which lends it its input, standard error,
 * environment and working directory until `ended` settles.
 */
export function commandHere(name, args, env = {}) {
  const stdin = new PassThrough();
  let printed = "";
  async function run() {
    const command = await lazy[`${name}Command`]();
    const folder = process.cwd();
    const spies = [
      vi.spyOn(process, "stdin", "get").mockReturnValue(stdin),
      vi.spyOn(process.stderr, "write").mockImplementation((text) => {
        printed += text;
        return true;
      }),
    ];
    for (const [variable, value] of Object.entries(env)) vi.stubEnv(variable, value);
    try {
      return await command.run(...args);
    } finally {
      for (const spy of spies) spy.mockRestore();
      vi.unstubAllEnvs();
      process.chdir(folder);
      setMainExtension(latestExtension() ?? createExtension({ name: "" }));
    }
  }
  const ended = run();
  // A test may look at a failure only later.
  ended.catch(() => {});
  return { stdin, ended, printed: () => printed };
}
