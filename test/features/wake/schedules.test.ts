import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { hostHere, unchanging } from "../../support/in-process.js";
import { extension, ROOT, temporaryFolder, write } from "../../support/project.js";
import { eventually } from "../../support/running.js";

const scheduled = (code) =>
  extension(
    `import { agent, schedule } from "golem-agent-sdk";\n${code}\nexport const tools = { ping: () => "pong" };`,
    { name: "worker" },
  );

const yearly = unchanging(
  scheduled(`schedule("briefing", "0 8 1 1 *", () => agent.wake("Brief me."), { timeZone: "Europe/Lisbon" });
schedule("broken", "0 8 1 1 *", () => { throw new Error("no feed"); });`),
);

const FIXTURE = JSON.parse(readFileSync(join(ROOT, "test/fixtures/schedule-format-1.json"), "utf8"));
const [[FILE, RECORD]] = Object.entries(FIXTURE);
const after = (record) => ({ env: { GOLEM_STATE_DIR: write(temporaryFolder(), { [FILE]: record }) } });
const lastRun = (host) => JSON.parse(readFileSync(join(host.stateDir, FILE), "utf8"));
const isCaughtUp = (host) =>
  eventually(() =>
    expect(lastRun(host)).toSatisfy(({ at, isRunning }) => Math.abs(Date.now() - at) < 600_000 && !isRunning),
  );

test("a test can fire a schedule, and see what it woke the agent with", async () => {
  const host = await hostHere(yearly);
  host.script("Sunny.");
  await host.runSchedule("briefing");
  expect([(await host.nextEvent()).text, (await host.nextTurn()).reply]).toEqual(["Brief me.", "Sunny."]);
  await eventually(() =>
    expect(host.user.messages).toMatchObject([{ kind: "tell", text: "Sunny.", conversation: "test" }]),
  );
  await expect(host.runSchedule("broken")).rejects.toThrow("no feed");
  await expect(host.runSchedule("other")).rejects.toThrow('has a schedule named "other"');
});

test("years of runs that were missed, by a last run of format 1, are one run", async () => {
  const host = await hostHere(yearly, after(RECORD));
  await host.nextEvent();
  await isCaughtUp(host);
  await host.restart();
  await expect(host.nextEvent({ timeout: 200 })).rejects.toThrow("nothing woke the agent");
});

test.each([
  ["another pattern", { ...RECORD, cron: "0 9 1 1 *" }, ""],
  ["a clock that was wrong", { ...RECORD, at: Date.UTC(2999, 0) }, ""],
  [
    "a run that a kill cut short",
    { ...RECORD, at: Date.now() - 1000, isRunning: true },
    "was interrupted in its run of",
  ],
])("nothing is missed after %s", async (_what, record, logged) => {
  const host = await hostHere(yearly, after(record));
  await isCaughtUp(host);
  expect([host.output().includes(logged), readdirSync(join(host.stateDir, "worker"))]).toEqual([
    true,
    expect.not.arrayContaining(["events"]),
  ]);
});

test("runs never overlap, also in two copies, and go on after one has failed", async () => {
  const log = join(temporaryFolder(), "log");
  writeFileSync(log, "");
  const folder = scheduled(`import { appendFileSync } from "node:fs";
schedule("often", "* * * * * *", async () => {
  appendFileSync(${JSON.stringify(log)}, "(");
  await new Promise((resolve) => setTimeout(resolve, 1100));
  appendFileSync(${JSON.stringify(log)}, ")");
  throw new Error("no feed");
});`);
  const first = await hostHere(unchanging(folder));
  const second = await hostHere(folder, { env: { GOLEM_STATE_DIR: first.stateDir } });
  await eventually(() => expect(readFileSync(log, "utf8").length).toBeGreaterThan(2));
  expect(readFileSync(log, "utf8")).toMatch(/^(\(\))+\(?$/);
  expect(first.output() + second.output()).toMatch(/schedule often failed.*no feed/s);
});

test("a schedule that cannot work stops the start, with the fix", async () => {
  const attempt = (code) => `try { ${code} } catch (error) { console.log(error.message); }`;
  const mistakes = {
    'schedule("a", "at eight", () => {})': 'schedule "a" needs a cron pattern such as',
    'schedule("a", "0 8 30 2 *", () => {})': "names no time that is still to come",
    'schedule("a", "0 8 * * *", () => {}, { timeZone: "Lisbon" })':
      'must be the name of a time zone, such as "Europe/Lisbon"',
    'schedule("a", "0 8 * * *", () => {}, { timezone: "UTC" })': "timeZone",
    'schedule("a", "0 8 * * *", "Brief me.")': "must be a function",
    'schedule("b", "0 8 * * *", () => {}); schedule("b", "0 9 * * *", () => {})': 'two schedules are named "b"',
  };
  const host = await hostHere(scheduled(Object.keys(mistakes).map(attempt).join("\n")));
  expect(host.output().split("\n").filter(Boolean)).toEqual(
    Object.values(mistakes).map((text) => expect.stringContaining(text)),
  );
});
