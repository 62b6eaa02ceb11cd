import { runActivity } from "../../extension/activity.js";
import type { Step } from "../call.js";
import { refuseEndlessChain, refuseMocked } from "../caller.js";
import { unwantedStdin } from "../stdin.js";

/** Finds the tool, and runs the other steps in its name. */
export const resolve: Step = (call, attempt, next) => {
  call.tool = call.tools.find(call.name);
  if (call.stdin && !call.tool.options.streams?.stdin) throw unwantedStdin(call.name);
  refuseEndlessChain(call.caller, call.name);
  refuseMocked(call.parent, call.name);
  return runActivity(call, () => next(attempt));
};
