import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { listAsHost, serve } from "../support/packaging/host-launch.js";
import { filesIn } from "../support/packaging/mirror.js";
import { leanTarball, SDK, sdkTarball } from "../support/packaging/sdk.js";
import {
  built,
  editPackageJson,
  fails,
  mirrorForFile,
  succeeds,
  tarballOf,
  userOf,
} from "../support/packaging/user.js";
import { verdaccioForFile } from "../support/packaging/verdaccio.js";
import { temporaryFolder, write } from "../support/project.js";
import { isAlive } from "../support/running.js";

const mirror = await mirrorForFile();
const registry = await verdaccioForFile(mirror);

test("new, publish, install by name, a launch as the host does it, a turn, SIGKILL and uninstall", async () => {
  const author = registry.loggedInUser();
  await succeeds(author.run("npm", ["publish", await sdkTarball()]));

  await succeeds(author.run("npx", ["--yes", SDK.name, "new", "units", "--name", "@acme/golem-units"]));
  const folder = join(author.home, "units");
  expect(JSON.parse(readFileSync(join(folder, "package.json"))).dependencies).toEqual({
    [SDK.name]: `^${SDK.version}`,
  });
  const published = await succeeds(author.run("npx", ["--no-install", "golem", "publish"], folder));
  expect(published.stderr).toContain("@acme/golem-units@0.1.0 passed the check.");
  expect(published.stderr).not.toContain("warning:");
  expect((await registry.packument("@acme/golem-units")).versions["0.1.0"].keywords).toContain("golem-extension");
  rmSync(author.home, { recursive: true });

  const user = userOf(registry);
  const installed = await succeeds(user.golem(["install", "@acme/golem-units"]));
  expect(installed.stderr).toContain("Restart `golem serve`");
  expect(listAsHost(user.extensions)).toMatchObject([
    { name: "acme-golem-units", version: "0.1.0", args: ["--tools", "./src/index.ts:tools"] },
  ]);

  const first = await serve(user.extensions);
  expect((await first.host.send("convert value=100 from=c to=f")).reply).toBe("212 f");
  const [{ callback_url }] = first.host.registrations();
  await first.kill();
  expect(isAlive(first.pid)).toBe(false);
  await expect(fetch(callback_url)).rejects.toMatchObject({ cause: { code: "ECONNREFUSED" } });

  const again = await serve(user.extensions, { host: first.host });
  expect((await again.host.send("convert value=1 from=km to=m")).reply).toBe("1000 m");
  await again.kill();

  await succeeds(user.golem(["uninstall", "@acme/golem-units"]));
  expect(user.entries()).toEqual([]);
});

test("publish --registry sends only the package there, and takes its dependencies from the usual registry", async () => {
  const author = registry.loggedInUser();
  // The registry holds this scope itself, and has no such package.
  mirror.add(await tarballOf(write(temporaryFolder(), { "package.json": { name: "@acme/words", version: "1.0.0" } })));
  const folder = await built({ name: "@acme/wordy", dependencies: { "@acme/words": "1.0.0" } });
  const usual = { npm_config_registry: mirror.url };
  await succeeds(author.golem(["publish", folder, "--registry", registry.url], author.home, usual));
  expect(Object.keys((await registry.packument("@acme/wordy")).versions)).toEqual(["1.0.0"]);
});

test("publish passes its flags on, and uploads the very tarball that it checked, or nothing", async () => {
  const { url, storage, packument } = registry;
  const author = registry.loggedInUser();
  await succeeds(author.run("npm", ["publish", "--tag", "lean", await leanTarball()]));
  const count = "require('fs').appendFileSync('dist/packs.txt', 'packed;')";
  const folder = await built({ name: "@acme/greeter", scripts: { prepack: `node -e "${count}"` } });
  const publish = (...flags) =>
    author.golem(["publish", folder, "--registry", url, ...flags], author.home, { npm_config_registry: mirror.url });

  write(folder, { "dist/.env-staging": "KEY=1" });
  expect(await fails(publish())).toMatch(/dist\/\.env-staging looks like secrets.*Nothing was published/s);
  rmSync(join(folder, "dist/.env-staging"));
  expect((await succeeds(publish("--dry-run"))).stderr).toContain("dry-run");
  expect(existsSync(join(storage, "@acme/greeter"))).toBe(false);

  const { stderr } = await succeeds(publish("--tag", "next", "--access", "restricted"));
  expect(stderr).toContain("restricted access");
  expect((await packument("@acme/greeter"))["dist-tags"].next).toBe("1.0.0");
  expect(filesIn(join(storage, "@acme/greeter/greeter-1.0.0.tgz"))["dist/packs.txt"]).toBe("packed;".repeat(3));
  expect(mirror.requests.filter((request) => !request.startsWith("GET "))).toEqual([]);

  editPackageJson(folder, { version: "1.0.1" });
  await succeeds(author.golem(["build", folder]));
  rmSync(join(author.home, ".npmrc"));
  expect(await fails(publish())).toContain("ENEEDAUTH");
});
