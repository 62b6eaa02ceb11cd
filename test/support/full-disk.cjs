// Preloaded into an extension, this is a disk that has no free room while the file DISK_FULL exists. As on a real one, an
// empty file can still be made, and a file can be written over within its size.
const fs = require("node:fs");

const { writeFileSync } = fs;

fs.writeFileSync = (file, content, options) => {
  const room = options?.flag === "r+" ? fs.statSync(file).size : 0;
  const isState = String(file).startsWith(process.env.GOLEM_STATE_DIR);
  if (isState && Buffer.byteLength(content) > room && fs.existsSync(process.env.DISK_FULL))
    throw Object.assign(new Error("ENOSPC: no space left on device"), { code: "ENOSPC", syscall: "write" });
  writeFileSync(file, content, options);
};
require("node:module").syncBuiltinESMExports();
