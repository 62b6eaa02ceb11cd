import { hasNodeInspectFlag } from "../../start/process/launcher.js";
import { relaunch } from "./relaunch.js";

// An entry point for the commands that run in a second process. It starts that one before anything else has loaded, and
// leaves the parsing to it. Help and a debugger need this process, so then it does nothing, and the program goes on.

const needsThisProcess =
  hasNodeInspectFlag() || process.argv.slice(2).some((word) => /^(-h|--help|--inspect)/.test(word));
if (!needsThisProcess) process.exit(await relaunch());
