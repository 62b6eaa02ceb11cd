import { launch } from "./start/launch.js";
import { plainLaunchFlags } from "./start/launch-flags.js";
import { handOverToOwnCopy } from "./start/own-copy.js";
import { exit, exitWithError } from "./start/process/exit.js";

// A launch and a call are the commands that run most often, so in their plain forms they load no parser.
try {
  const args = process.argv.slice(2);
  const [command, tool, ...values] = args;
  const flags = plainLaunchFlags(args);
  const isPlainCall = command === "call" && tool && !args.some((word) => word.startsWith("-"));
  if (flags || isPlainCall) await handOverToOwnCopy(".");
  if (flags) await launch(flags);
  else if (isPlainCall)
    await exit(await (await import("./toolchain/cli/commands/call.js")).run(tool, values, { dir: "." }));
  else await (await import("./toolchain/cli/program.js")).runProgram();
} catch (error) {
  await exitWithError(error);
}
