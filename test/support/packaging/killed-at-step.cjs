// Preloaded into a process, this is a SIGKILL that arrives just before its nth rename, copy or removal in a folder.
const fs = require("node:fs");
const promises = require("node:fs/promises");

let left = Number(process.env.KILLED_AT_STEP);
const steps = [
  [fs, "renameSync"],
  [fs, "cpSync"],
  [fs, "rmSync"],
  [promises, "rm"],
];
for (const [owner, name] of steps) {
  const step = owner[name];
  owner[name] = (...args) => {
    if (String(args).includes(process.env.KILLED_IN) && --left === 0) process.kill(process.pid, "SIGKILL");
    return step(...args);
  };
}
require("node:module").syncBuiltinESMExports();
