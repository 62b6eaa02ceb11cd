import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { channelTo, personal } from "../../support/chat-projects.js";
import { chatService, echo } from "../../support/chat-service.js";
import { extension, ROOT, temporaryFolder } from "../../support/project.js";
import { background, envFor, eventually, hostFor, launch, post } from "../../support/running.js";

const WAITS = "is another copy of this extension";

test("of two copies of a channel one works, both serve, and the other takes over after a SIGKILL", async () => {
  const service = await chatService();
  const host = await hostFor(personal);
  const more = "export const tools = { pid: () => process.pid };";
  const folder = channelTo(service, { more, golem: { tools: "./index.ts:tools" } });
  const env = { GOLEM_STATE_DIR: temporaryFolder() };
  host.script(echo, echo, echo);
  const first = await launch(host, folder, { env });
  service.write("a");
  await service.shows("re: a");
  const second = await launch(host, folder, { env });
  await eventually(() => expect(second.printed()).toContain(`process ${first.child.pid} ${WAITS}`));
  for (const { url, child } of [first, second])
    expect((await post(host, "/v1/tools/pid", {}, { url })).result).toBe(String(child.pid));

  // The host lists the copy that waits.
  const asking = host.call("confirm", { text: "Sure?" });
  service.press(await service.shows("Sure"), 0);
  expect(await asking).toBe(true);
  service.write("b");
  await service.shows("re: b");
  await host.call("tell", { text: "The reply is saved by now." });

  first.child.kill("SIGKILL");
  service.write("c");
  await service.shows(/^re: .*c$/s);
  expect(host.turns.map(({ text }) => text)).toEqual(["a", "b", expect.stringMatching(/\n\nc$/)]);
  expect(service.texts().filter((text) => text.startsWith("re:"))).toEqual([
    "re: a",
    "re: b",
    expect.stringMatching(/saved by now."\n\nc$/),
  ]);
});

test("an exclusive hook runs in one copy at a time, and the host's calls go to a copy that is left", async () => {
  const folder = extension(`import { onStart, onStop } from "golem-agent-sdk";
let works = false;
onStart(() => {
  works = true;
  console.log("began");
  onStop(() => console.log("ended"));
}, { exclusive: true });
export const tools = { state: () => ({ works, pid: process.pid }) };`);
  const host = await hostFor();
  const env = { GOLEM_STATE_DIR: temporaryFolder() };
  const start = () => launch(host, folder, { env });
  const [first, second] = [await start(), await start()];
  expect(await host.call("state")).toEqual({ works: false, pid: second.child.pid });
  first.child.kill("SIGKILL");
  await eventually(async () => expect(await host.call("state")).toEqual({ works: true, pid: second.child.pid }));

  const third = await start();
  await eventually(() => expect(third.printed()).toContain(WAITS));
  third.child.kill("SIGKILL");
  await eventually(async () => expect(await host.call("state")).toEqual({ works: true, pid: second.child.pid }));
  second.child.kill("SIGTERM");
  await second.child;
  expect([second, third].map(({ printed }) => printed().match(/began|ended$/gm))).toEqual([["began", "ended"], null]);
});

test("a disk that fills up while a reply is on its way makes no piece of it repeat", async () => {
  const service = await chatService();
  const host = await hostFor();
  const cwd = channelTo(service, { members: "maxLength = 100" });
  const DISK_FULL = join(temporaryFolder(), "full");
  const NODE_OPTIONS = `--require ${JSON.stringify(join(ROOT, "test/support/full-disk.cjs"))}`;
  const env = { ...envFor(host), GOLEM_STATE_DIR: temporaryFolder(), DISK_FULL, NODE_OPTIONS };
  const pieces = ["one", "two"].map((word) => `${word} `.repeat(20).trim());
  host.script(pieces.join("\n\n"));
  service.refuse = ({ text }) => void (text === pieces[0] && writeFileSync(DISK_FULL, ""));
  service.write("Go.");
  for (let start = 0; start < 3; start++) expect((await background([], { cwd, env }).child).stderr).toContain("ENOSPC");
  expect(service.texts()).toEqual([pieces[0]]);

  rmSync(DISK_FULL);
  background([], { cwd, env });
  await service.shows("two");
  expect([service.texts(), host.turns.length]).toEqual([pieces, 1]);
});
