import { exit, exitWithError } from "./start/exit.js";
import { type LaunchFlags, launch, plainLaunchFlags } from "./start/launch.js";

// A launch and a call are the commands that run most often, so in their plain forms they load no parser.
try {
  const args = process.argv.slice(2);
  const [command, tool, ...values] = args;
  const flags: LaunchFlags | undefined = plainLaunchFlags(args);
  if (flags) await launch(flags);
  else if (command === "call" && tool && !args.some((word) => word.startsWith("-")))
    await exit(await (await import("./toolchain/cli/commands/call.js")).run(tool, values, { dir: "." }));
  else await (await import("./toolchain/cli/program.js")).runProgram();
} catch (error) {
  await exitWithError(error);
}
