import { copyFileSync, existsSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { chatExtension, chatService } from "../support/chat-service.js";
import { ACCOUNT_TOOLS, browse, identityProvider, settingsFor } from "../support/identity.js";
import { startLogin } from "../support/oauth-service.js";
import { serve } from "../support/packaging/host-launch.js";
import { fails, mirrorForFile, problemsOf, succeeds, userOf } from "../support/packaging/user.js";
import { ROOT, temporaryFolder, write } from "../support/project.js";
import { eventually } from "../support/running.js";

const mirror = await mirrorForFile();

const guide = readFileSync(join(ROOT, "docs/installing.md"), "utf8");
const [BACK_UP, RESTORE] = guide.match(/^.*golem-backup\.tgz.*$/gm);

const KEEPING = `
import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dataDir, user } from "golem-agent-sdk";
const files = () => [dataDir("kept"), "in-cwd", new URL("./beside-code", import.meta.url)];
function keep(text: string) {
  for (const file of files()) writeFileSync(file, text);
  symlinkSync("kept", dataDir("link"));
}
const kept = () => [...files(), dataDir("link")].map((file) => readFileSync(file, "utf8")).join(" ");
const send = () => user.tell("Here.", { files: [new File(["the report"], "report.txt")] });
${ACCOUNT_TOOLS.replace("toolset({", "toolset({ keep, kept, send,")}`;

test("the guide's commands move an install to another home, where its Node.js has gone, and all of it works", async () => {
  const [old, identity, service] = [userOf(mirror), await identityProvider(), await chatService()];
  const project = chatExtension(service, { more: KEEPING, golem: { tools: "./index.ts:tools" } });
  rmSync(join(project, "node_modules"), { recursive: true });
  const node = join(old.home, "node");
  copyFileSync(process.execPath, node);
  const settings = settingsFor(identity);
  await succeeds(old.run(node, [join(ROOT, "bin/golem.js"), "install", project], old.home, settings));
  const assignments = Object.entries(settings).map((setting) => setting.join("="));
  await succeeds(old.golem(["config", "chat-bridge", ...assignments]));

  const before = await serve(old.extensions);
  await eventually(async () => expect(await problemsOf(old)).toEqual([expect.stringContaining("needs a login")]));
  const login = await startLogin(["calendar", "--extension", "chat-bridge"], { cwd: old.home, env: old.env });
  await fetch(await browse(login.address));
  await succeeds(login.child);
  await before.host.call("keep", { text: "x" });
  // A file is still on its way to the chat, and the channel's lock is held, when Golem stops.
  service.refuse = vi.fn(({ name }) => name && { status: 500 });
  before.host.call("send").catch(() => {});
  await eventually(() => expect(service.refuse).toHaveBeenCalledWith(expect.objectContaining({ name: "report.txt" })));
  await before.kill();
  service.refuse = () => undefined;
  await succeeds(old.run("sh", ["-c", BACK_UP]));

  const user = userOf(mirror, write(join(temporaryFolder(), "new home"), { ".profile": "" }));
  expect(statSync(join(old.home, "golem-backup.tgz")).mode & 0o777).toBe(0o600);
  copyFileSync(join(old.home, "golem-backup.tgz"), join(user.home, "golem-backup.tgz"));
  rmSync(old.home, { recursive: true });
  await succeeds(user.run("sh", ["-c", RESTORE]));
  expect(await fails(user.run("sh", ["-c", RESTORE]))).toContain("exists");
  const modeOf = (path) => statSync(join(user.stateOf("chat-bridge"), path)).mode & 0o777;
  expect(["settings.env", "logins"].map(modeOf)).toEqual([0o600, 0o700]);
  expect(await problemsOf(user)).toEqual([
    expect.stringContaining("Golem is not running"),
    expect.stringContaining("It starts only if node is on the host's PATH"),
  ]);

  const bin = temporaryFolder();
  symlinkSync(process.execPath, join(bin, "node"));
  const { host, printed } = await serve(user.extensions, { env: { PATH: bin } });
  await identity.expire();
  expect([await host.call("kept"), await host.callAsModel("get")]).toEqual(["x x x x", "owner"]);
  await eventually(() => expect(service.uploads).toMatchObject([{ name: "report.txt", content: "the report" }]));
  expect([printed, await problemsOf(user), existsSync(old.home)]).toEqual(["", [], false]);
  expect((await succeeds(user.golem(["logs", "chat-bridge"]))).stdout).not.toContain("was killed");
});
