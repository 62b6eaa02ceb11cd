import { cpSync, mkdirSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { buildHere } from "../support/in-process.js";
import {
  canMount,
  canObeyModes,
  golemObeyingModes,
  golemOnSmallDisk,
  makeReadOnly,
} from "../support/packaging/disks.js";
import { fails, GREET, offlineUser, project, snapshot, succeeds } from "../support/packaging/user.js";
import { ROOT, temporaryFolder, write } from "../support/project.js";

// These need `setpriv` to make root obey modes, or `unshare` to mount a small disk.

const TOO_LARGE = GREET.replace('"Hello, "', `"${"x".repeat(1_500_000)}"`);

test.runIf(canObeyModes)("a read-only dist is named, and stays as it was", async () => {
  const user = offlineUser();
  const folder = write(await buildHere(project()), { "src/index.ts": GREET.replace("Hello", "Howdy") });
  const before = snapshot(folder);
  await makeReadOnly(folder);
  expect(await fails(golemObeyingModes(user, ["build", folder]))).toMatch(
    /cannot write .*dist: EACCES.*make it writable/,
  );
  expect(snapshot(folder)).toEqual(before);
});

test.runIf(canMount)("a disk that fills up leaves the earlier build whole", async () => {
  const user = offlineUser();
  const dist = join(write(await buildHere(project()), { "src/index.ts": TOO_LARGE }), "dist");
  const result = await golemOnSmallDisk(user, dist, ["build", join(dist, "..")]);
  expect(await fails(result)).toMatch(/cannot write .*dist: ENOSPC.*Make room/);
  expect(snapshot(result.after)).toEqual(snapshot(dist));
});

test.runIf(canObeyModes)("a read-only copy of this package makes a project that can be edited", async () => {
  const [user, sdk] = [offlineUser(), join(temporaryFolder(), "sdk")];
  mkdirSync(sdk);
  for (const entry of ["package.json", "bin", "dist", "templates/_common", "templates/tools"])
    cpSync(join(ROOT, entry), join(sdk, entry), { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(sdk, "../node_modules"));
  await makeReadOnly(sdk);
  await succeeds(golemObeyingModes(user, ["new", "a", "--no-install"], join(sdk, "bin/golem.js")));
  expect(statSync(join(user.home, "a/src/index.ts")).mode & 0o200).toBe(0o200);
});
