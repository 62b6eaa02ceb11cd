// Preloaded into `golem`, this is a SIGKILL that arrives just before the process's nth rename.
const fs = require("node:fs");

const { renameSync } = fs;
let left = Number(process.env.KILLED_AT_RENAME);
fs.renameSync = (from, to) => {
  if (--left === 0) process.kill(process.pid, "SIGKILL");
  renameSync(from, to);
};
require("node:module").syncBuiltinESMExports();
