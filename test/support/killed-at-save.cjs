// Preloaded into a chat channel, this is a SIGKILL that arrives just before or just after it saves its state. The file
// KILL_PLAN holds the number of the moment to die at, counted from now, or 0 once the kill is certain.
const fs = require("node:fs");

const { renameSync } = fs;

fs.renameSync = (from, to) => {
  if (!to.endsWith("state.json")) return renameSync(from, to);
  // Both moments are counted before the rename, because a test that sees the save may write a new plan at once.
  const moment = Number(fs.readFileSync(process.env.KILL_PLAN, "utf8"));
  fs.writeFileSync(process.env.KILL_PLAN, String(moment === 1 ? 0 : moment - 2));
  if (moment !== 1) renameSync(from, to);
  if (moment === 1 || moment === 2) process.kill(process.pid, "SIGKILL");
};
