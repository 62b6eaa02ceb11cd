import { vi } from "vitest";
import { exitWithError, loadProgram } from "../../dist/internal.js";

/**
 * As `golem`, in the test's own process and one at a time. It is for commands that run no extension's code themselves
 * and listen for no signal, such as `new`, `build` and `status`, and for any command that is refused before it does.
 */
export async function golemHere(args, { cwd = process.cwd(), env = {} } = {}) {
  const { runProgram } = await loadProgram();
  const outputs = [process.stdout, process.stderr];
  const before = { argv: process.argv, cwd: process.cwd(), listeners: outputs.map((one) => one.listeners("error")) };
  const variables = Object.fromEntries(Object.keys(env).map((name) => [name, process.env[name]]));
  const printed = { stdout: "", stderr: "" };
  let exitCode = 0;
  const spies = [
    ...Object.keys(printed).map((name) =>
      vi.spyOn(process[name], "write").mockImplementation((text, done) => {
        printed[name] += text;
        done?.();
        return true;
      }),
    ),
    vi.spyOn(process, "exit").mockImplementation((code) => {
      exitCode = code;
    }),
  ];
  process.argv = [process.execPath, "golem", ...args];
  process.chdir(cwd);
  setVariables(env);
  try {
    await runProgram().catch(exitWithError);
  } finally {
    for (const spy of spies) spy.mockRestore();
    process.argv = before.argv;
    process.chdir(before.cwd);
    setVariables(variables);
    for (const [index, output] of outputs.entries()) {
      for (const one of output.listeners("error")) if (!before.listeners[index].includes(one)) output.off("error", one);
    }
  }
  return { exitCode, stdout: printed.stdout.replace(/\n$/, ""), stderr: printed.stderr.replace(/\n$/, "") };
}

function setVariables(variables) {
  for (const [name, value] of Object.entries(variables)) {
    if (value === undefined) delete process.env[name];
    else process.env[name] = value;
  }
}
