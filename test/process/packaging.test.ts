import { cpSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { buildHere } from "../support/in-process.js";
import { golemWithSmallFiles, makeReadOnly } from "../support/packaging/disks.js";
import { serve } from "../support/packaging/host-launch.js";
import { withStoredInstall } from "../support/packaging/stored.js";
import { fails, GREET, offlineUser, project, snapshot, statusOf, succeeds } from "../support/packaging/user.js";
import { BIN, ROOT, temporaryFolder, write } from "../support/project.js";

const TOO_LARGE = GREET.replace('"Hello, "', `"${"x".repeat(1_500_000)}"`);

test("a built package runs from a read-only node_modules, and reads its own files", async () => {
  const user = offlineUser();
  const source = GREET.replace('"Hello, "', 'readFileSync(new URL("../word.txt", import.meta.url), "utf8")');
  const author = project({
    source: `import { readFileSync } from "node:fs";\n${source}`,
    files: { "word.txt": "Ahoy, " },
  });
  symlinkSync(join(ROOT, "node_modules"), join(author, "node_modules"));
  await buildHere(author);
  const app = write(temporaryFolder(), {
    "package.json": { name: "app", golem: { tools: "greeter/dist/index.js:tools" } },
  });
  for (const entry of ["package.json", "dist", "word.txt"])
    cpSync(join(author, entry), join(app, "node_modules/greeter", entry), { recursive: true });
  rmSync(author, { recursive: true });
  await makeReadOnly(app);
  const before = snapshot(app);
  const cache = temporaryFolder();
  expect((await user.golem(["call", "greet", "name=Ada"], app, { XDG_CACHE_HOME: cache })).stdout).toBe("Ahoy, Ada");
  expect([snapshot(app), snapshot(cache)]).toEqual([before, {}]);
});

test("a write that fails halfway leaves the earlier build whole", async () => {
  const user = offlineUser();
  const folder = write(await buildHere(project()), { "src/index.ts": TOO_LARGE });
  const before = snapshot(join(folder, "dist"));
  expect(await fails(golemWithSmallFiles(user, ["build", folder]))).toMatch(/cannot write .*dist: EFBIG.*Make room/);
  expect(snapshot(join(folder, "dist"))).toEqual(before);
});

test("an install of format 1 launches, is listed, and can be uninstalled", async () => {
  const user = withStoredInstall(offlineUser());
  const running = await serve(user.extensions);
  expect((await statusOf(user)).extensions).toMatchObject([
    { name: "stored", version: "1.0.0", pid: running.pid, providers: [{ id: "echo" }], tools: null },
  ]);
  expect(await running.host.callAsModel("order_find", { id: "1" })).toBe('{"origin":"host"}');
  await running.kill();
  await succeeds(user.golem(["uninstall", "stored"]));
  expect(user.entries()).toEqual([]);
});

test("on Windows it points to golem start", async () => {
  const user = offlineUser();
  write(user.home, { "windows.cjs": 'Object.defineProperty(process, "platform", { value: "win32" });' });
  const onWindows = user.run(process.execPath, ["--require", "./windows.cjs", BIN, "install", "greeter"]);
  expect(await fails(onWindows)).toMatch(/not supported on Windows.*`golem start`/);
});
