import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { inspector } from "../support/inspector.js";
import { extension, golem, temporaryFolder, write } from "../support/project.js";
import { eventually, hostFor } from "../support/running.js";
import { provider, readJson, recordingOf } from "../support/shop.js";

const SOURCE = `import { appendFileSync } from "node:fs";
import { type ToolContext, tool, user } from "golem-agent-sdk";
const note = (text: string) => appendFileSync("ran.txt", text + " ");
const erase = tool({ name: "erase", permission: "ask", run: (name: string) => note(name) });
const mail = tool({ name: "mail", run: () => note("mail") });
const both = async () => (await Promise.allSettled(["a", "b"].map((name) => erase.call({ name })))).map(({ status }) => status);
const confirmBoth = () => Promise.all(["a", "b"].map(async (name) => (await user.confirm(name + "?")) && note(name))).then(() => {});
const hang = ({ signal }: ToolContext) => new Promise((resolve) => (note("hang"), signal.addEventListener("abort", resolve)));
export const tools = { erase, mail, both, confirmBoth, hang, notify: () => mail.call() };`;

const ranIn = (folder) => (existsSync(join(folder, "ran.txt")) ? readFileSync(join(folder, "ran.txt"), "utf8") : "");
const fileOf = (recording) => join(write(temporaryFolder(), { "r.json": recording }), "r.json");
const approval = (name, answer) => ({ kind: "approve", text: name && `erase {"name":"${name}"}`, answer });
const both = (questions) => ({ tool: "both", arguments: {}, questions, result: ["rejected", "fulfilled"] });
const confirms = (questions) => ({ tool: "confirmBoth", arguments: {}, questions, result: "ok" });
const confirm = (text, answer) => ({ kind: "confirm", text, answer });

test.each([
  ["approvals that were answered out of order", both([approval("b", "yes"), approval("a", "no")]), "b ", true],
  ["an approval of other arguments", both([approval("c", "yes"), approval("d", "yes")]), "", false],
  ["approvals that release 0.1.0 recorded", both([approval(undefined, "yes"), approval(undefined, "no")]), "", false],
  ["questions whose words have changed", confirms([confirm("Is it b?", "yes"), confirm("Is it a?", "no")]), "", false],
])("a replay of %s runs nothing that was refused", async (_, call, ran, passes) => {
  const folder = extension(SOURCE);
  const replaying = (await hostFor(folder)).replay(fileOf(recordingOf([[call]])));
  expect([
    await replaying.then(
      () => true,
      () => false,
    ),
    ranIn(folder),
  ]).toEqual([passes, ran]);
});

test("a mocked tool does not run for another tool either", async () => {
  const folder = extension(SOURCE);
  const calls = ["mail", "notify"].map((tool) => ({ tool, arguments: {}, result: "ok" }));
  const replaying = (await hostFor(folder)).replay(fileOf(recordingOf([calls], { mail: { mock: true } })));
  await expect(replaying).rejects.toThrow("mail is mocked in this recording, so it did not run");
  expect(ranIn(folder)).toBe("");
});

test("the calls of a stopped turn that were cut short or never began do not run in its replay", async () => {
  const cwd = extension(SOURCE);
  const file = join(cwd, "stopped.json");
  const { post } = await inspector(cwd, [".", provider(), "--record", file, "--model", "puppet:any"]);
  const text = JSON.stringify(["mail", "hang", "mail"].map((name) => [name, "{}"]));
  const { id } = await post("turns", { conversation: "page", text, model: "puppet:any" });
  await eventually(() => expect(ranIn(cwd)).toBe("mail hang "));
  await post(`steps/${id}/cancel`);
  await eventually(() => expect(readJson(file).turns[0].rounds[0].calls).toHaveLength(3));
  rmSync(join(cwd, "ran.txt"));
  const { exitCode, stdout } = await golem(["replay", file], { cwd });
  expect([exitCode, ranIn(cwd)], stdout).toEqual([0, "mail "]);
});
