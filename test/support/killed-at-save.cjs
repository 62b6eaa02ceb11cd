// Preloaded into an extension, this is a SIGKILL that arrives just before or just after it changes what it has stored.
// The file KILL_PLAN holds the number of the moment to die at, counted from now, or 0 once the kill is certain. It counts
// for a chat's state, and the file of that name with ".work" counts for events and tasks.
const fs = require("node:fs");

function planFor(path) {
  if (path.endsWith("state.json")) return process.env.KILL_PLAN;
  return /\/(events|tasks)\/[^/]+\.json$/.test(path) ? `${process.env.KILL_PLAN}.work` : undefined;
}

function killing(change, pathAt) {
  return (...parameters) => {
    const plan = planFor(String(parameters[pathAt]));
    if (!plan) return change(...parameters);
    // Both moments are counted before the change, because a test that sees it may write a new plan at once.
    const moment = Number(fs.readFileSync(plan, "utf8"));
    fs.writeFileSync(plan, String(moment === 1 ? 0 : moment - 2));
    if (moment !== 1) change(...parameters);
    if (moment === 1 || moment === 2) process.kill(process.pid, "SIGKILL");
  };
}

fs.renameSync = killing(fs.renameSync, 1);
fs.rmSync = killing(fs.rmSync, 0);
