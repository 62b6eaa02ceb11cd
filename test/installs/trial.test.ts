import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { serve } from "../support/packaging/host-launch.js";
import {
  built,
  fails,
  GREET,
  mirrorForFile,
  snapshot,
  statusOf,
  succeeds,
  userOf,
  usersWith,
} from "../support/packaging/user.js";
import { temporaryFolder, withPackages, write } from "../support/project.js";

const mirror = await mirrorForFile();
const newUser = await usersWith(mirror);

test("an upgrade that migrates the user's data and then fails has touched none of it, nor has check", async () => {
  const user = newUser();
  const elsewhere = temporaryFolder();
  const source = `// @ts-nocheck
import { mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { dataDir } from "golem-agent-sdk";
const { XDG_DATA_HOME = join(homedir(), ".local/share"), HOME, NOTES_DB } = process.env;
for (const file of [join(homedir(), "notes.db"), HOME + "/other.db", join(XDG_DATA_HOME, "notes.db"), dataDir("notes.db"), NOTES_DB]) {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, "migrated");
}
${GREET}throw new Error("the migration failed");`;
  const folder = withPackages(await built({ source, golem: { env: { NOTES_DB: { required: true } } } }), [
    "golem-agent-sdk",
  ]);
  for (const place of [user.home, elsewhere, join(user.stateOf("greeter"), "data")])
    write(place, { "notes.db": "live", "greeter/data/notes.db": "live" });
  const before = [snapshot(user.home), snapshot(elsewhere), readdirSync(folder)];
  const env = { XDG_DATA_HOME: elsewhere, GOLEM_STATE_DIR: elsewhere, NOTES_DB: join(user.home, "notes.db") };
  for (const args of [
    ["install", folder, "--force"],
    ["check", folder],
  ]) {
    expect(await fails(user.golem(args, user.home, env))).toMatch(
      /the migration failed.*a temporary home and state folder.*--no-trial/s,
    );
    expect([snapshot(user.home), snapshot(elsewhere), readdirSync(folder)]).toEqual(before);
  }
});

test("no hook runs, and the temporary home is deleted", async () => {
  const user = userOf(mirror);
  const marks = temporaryFolder();
  const source = `// @ts-nocheck
import { writeFileSync } from "node:fs";
import { onStart, onStop } from "golem-agent-sdk";
const mark = (name) => writeFileSync(${JSON.stringify(marks)} + "/" + name, "");
mark("loaded");
onStart(() => mark("started"));
onStop(() => mark("stopped"));\n${GREET}`;
  const folder = withPackages(await built({ source }), ["golem-agent-sdk"]);
  await succeeds(user.golem(["install", folder]));
  await succeeds(user.golem(["check", folder]));
  expect(readdirSync(marks)).toEqual(["loaded"]);
  expect(readdirSync(user.stateOf("greeter"))).toEqual(["installed.json"]);
  expect(readdirSync(user.env.TMPDIR).filter((name) => name.startsWith("golem-"))).toEqual([]);
});

test("--no-trial installs and checks what cannot start without the user's home", async () => {
  const user = userOf(mirror);
  write(user.home, { ".greeting": "Ahoy, " });
  const source = `// @ts-nocheck
import { readFileSync } from "node:fs";
const hello = readFileSync(process.env.HOME + "/.greeting", "utf8");\n${GREET.replace('"Hello, "', "hello")}`;
  const folder = await built({ source });
  expect(await fails(user.golem(["install", folder]))).toContain("--no-trial");
  expect((await succeeds(user.golem(["check", folder, "--no-trial"]))).stderr).toContain("was not started");
  await succeeds(user.golem(["install", folder, "--no-trial"]));
  expect((await statusOf(user)).extensions).toMatchObject([{ tools: null }]);
  expect(await (await serve(user.extensions)).host.call("greet", { name: "Ada" })).toBe("Ahoy, Ada");
  expect((await statusOf(user)).extensions).toMatchObject([{ tools: [{ name: "greet" }] }]);
});
