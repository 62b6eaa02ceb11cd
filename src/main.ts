import { exitWithError } from "./runtime/lifecycle/exit.js";
import { type LaunchFlags, launch, plainLaunchFlags } from "./runtime/lifecycle/launch.js";

// A host starts extensions far more often than a person types a command, so a well-formed launch loads no parser.
try {
  const flags: LaunchFlags | undefined = plainLaunchFlags(process.argv.slice(2));
  if (flags) await launch(flags);
  else await (await import("./toolchain/cli/program.js")).runProgram();
} catch (error) {
  await exitWithError(error);
}
