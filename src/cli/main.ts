import { exitWithError } from "../runtime/exit.js";
import { type LaunchFlags, launch, plainLaunchFlags } from "./commands/launch.js";

// A host starts extensions far more often than a person types a command, so a well-formed launch loads no parser.
try {
  const flags: LaunchFlags | undefined = plainLaunchFlags(process.argv.slice(2));
  if (flags) await launch(flags);
  else await (await import("./program.js")).runProgram();
} catch (error) {
  await exitWithError(error);
}
