// Preloaded into a chat channel, this is a SIGKILL that arrives just before or just after it saves its state. The file
// KILL_PLAN holds how many of those moments are left to pass.
const fs = require("node:fs");

const { renameSync } = fs;

function pass(file) {
  if (!file.endsWith("state.json")) return;
  const left = Number(fs.readFileSync(process.env.KILL_PLAN, "utf8")) - 1;
  fs.writeFileSync(process.env.KILL_PLAN, String(left));
  if (left === 0) process.kill(process.pid, "SIGKILL");
}

fs.renameSync = (from, to) => {
  pass(to);
  renameSync(from, to);
  pass(to);
};
