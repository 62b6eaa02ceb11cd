import { mkdirSync, readdirSync, readFileSync, rmdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { startHost, type TestHost } from "golem-agent-sdk/testing";
import { expect, onTestFinished, test, vi } from "vitest";

vi.setConfig({ testTimeout: 60_000 });

const SOON = 0.001;
const CHAT = { conversation: "chat:7", channel: "chat" };

async function start(env: Record<string, string> = { REMINDERS_TIME_ZONE: "Asia/Tokyo" }): Promise<TestHost> {
  const host = await startHost({ env });
  onTestFinished(() => host.close());
  return host;
}

function eventually(check: () => unknown): Promise<unknown> {
  return vi.waitFor(check, 30_000);
}

function folderOf(host: TestHost): string {
  return join(host.stateDir, host.registrations()[0]?.name ?? "", "data");
}

/** Starts again with these files in the data folder, as after a time in which it was down. */
async function restartWith(host: TestHost, files: Record<string, object | string>): Promise<void> {
  for (const [id, fields] of Object.entries(files)) {
    const usual = { format: 1, isPrompt: false, due: "2020-01-06T00:00:00.000Z", timeZone: "Asia/Tokyo" };
    const text = typeof fields === "string" ? fields : JSON.stringify({ ...usual, ...fields });
    writeFileSync(join(folderOf(host), `${id}.json`), text);
  }
  await host.restart({ kill: true });
}

async function told(host: TestHost, count: number): Promise<string[]> {
  await eventually(() => expect(host.user.messages).toHaveLength(count));
  return host.user.messages.map(({ text }) => text);
}

function noneLeft(host: TestHost): Promise<unknown> {
  return eventually(async () => expect(await host.call("listReminders")).toContain("No reminder is set."));
}

test("a reminder comes in the conversation where it was set, and is then gone", async () => {
  const host = await start();
  host.script({ call: "setReminder", args: { text: "Stretch.", inMinutes: SOON } }, "I will.");
  const { calls } = await host.send("Remind me to stretch.", CHAT);
  expect(calls[0]?.result).toMatch(/^Reminder r\w+ is due .* \(Asia\/Tokyo\)\. It will come in this conversation\.$/);
  await noneLeft(host);
  expect(host.user.messages).toMatchObject([{ kind: "tell", text: "Reminder: Stretch.", conversation: "chat:7" }]);
});

test("where the conversation is unknown, the result says where it will go", async () => {
  const host = await start();
  expect(await host.call("setReminder", { text: "Stretch.", inMinutes: SOON })).toContain("the owner's private chat");
  await told(host, 1);
  expect(host.user.messages[0]?.conversation).toBeUndefined();
});

test("reminders outlast a SIGKILL, are listed in order, and can be cancelled", async () => {
  const host = await start();
  await host.call("setReminder", { text: "Renew.", at: "2099-06-01T09:00", timeZone: "Europe/Lisbon" });
  await host.call("setReminder", { text: "Review the year.", cron: "0 9 1 1 *", isPrompt: true });
  await host.restart({ kill: true });
  const [, first = "", second] = String(await host.call("listReminders")).split("\n");
  expect(first).toMatch(/: prompt "Review the year.", due .*-01-01 09:00 \(Asia\/Tokyo\), repeats "0 9 1 1 \*"/);
  expect(second).toMatch(/: "Renew.", due Mon 2099-06-01 09:00 \(Europe\/Lisbon\), goes to the owner$/);
  await host.call("cancelReminder", { id: first.split(":")[0] });
  expect(
    String(await host.call("listReminders"))
      .split("\n")
      .slice(1),
  ).toEqual([second]);
  expect(await host.callAsModel("cancelReminder", { id: "../x" })).toContain("there is no reminder");
});

test("after years of downtime each is sent once, marked late, and one that repeats moves on", async () => {
  const host = await start();
  await restartWith(host, { once: { text: "Call back." }, yearly: { text: "Pay.", cron: "0 9 6 1 *" } });
  const heading = "Late reminder, due Mon 2020-01-06 09:00 (Asia/Tokyo):\n\n";
  expect((await told(host, 2)).sort()).toEqual([`${heading}Call back.`, `${heading}Pay.`]);
  await eventually(() => {
    expect(readdirSync(folderOf(host))).toEqual(["yearly.json"]);
    const { due } = JSON.parse(readFileSync(join(folderOf(host), "yearly.json"), "utf8"));
    expect(Date.parse(due)).toBeGreaterThan(Date.now());
  });
  expect(host.user.messages).toHaveLength(2);
});

test("of two copies on one folder, one delivers what either has set, and the other takes over", async () => {
  const first = await start();
  const second = await start({ GOLEM_STATE_DIR: first.stateDir });
  await second.call("setReminder", { text: "One.", inMinutes: SOON });
  expect(await told(first, 1)).toEqual(["Reminder: One."]);
  await noneLeft(second);
  await first.restart({ kill: true });
  await first.call("setReminder", { text: "Two.", inMinutes: SOON });
  expect(await told(second, 1)).toEqual(["Reminder: Two."]);
  expect(first.user.messages).toHaveLength(1);
});

test("one that repeats is not sent while its next time cannot be saved", async () => {
  const host = await start();
  // A folder in the draft's place refuses the write, as a full disk would.
  const draft = join(folderOf(host), "yearly.json.new");
  mkdirSync(draft);
  await restartWith(host, { yearly: { text: "Pay.", cron: "0 9 6 1 *" } });
  await eventually(() => expect(host.output()).toContain("yearly stays due"));
  expect(host.user.messages).toEqual([]);
  rmdirSync(draft);
  await told(host, 1);
});

test("a prompt runs once in its conversation, though the extension is killed during the turn", async () => {
  const host = await start();
  host.script({ call: "setReminder", args: { text: "Check the disks.", inMinutes: SOON, isPrompt: true } }, "I will.");
  host.script(async () => {
    await host.restart({ kill: true });
    return "All disks have room.";
  });
  await host.send("Check the disks soon.", CHAT);
  expect(await told(host, 1)).toEqual(["All disks have room."]);
  await noneLeft(host);
  expect(host.turns.filter(({ text }) => text.includes("Do this now:\nCheck the disks."))).toMatchObject([CHAT]);
});

test("a prompt whose turn fails is named to the user", async () => {
  const host = await start();
  host.script(new Error("no credit"));
  await restartWith(host, { fails: { text: "Check the disks.", isPrompt: true } });
  expect(await told(host, 1)).toEqual([expect.stringMatching(/Check the disks\.\n\nno credit$/)]);
});

test("a prompt that an earlier version had begun is told, and run only if it never reached the agent", async () => {
  const host = await start();
  let finish = (_reply: string): void => {};
  const reply = new Promise<string>((resolve) => {
    finish = resolve;
  });
  host.script("Saved reply.", () => reply, "Run now.");
  await host.send("earlier", { conversation: "reminders", channel: "reminders" });
  await host.client.postTurn("reminders", "reminders", "running");
  await restartWith(host, {
    answered: { text: "a", isPrompt: true, run: { text: "any", turn: "gone", reply: "Kept reply." } },
    forgotten: { text: "b", isPrompt: true, run: { text: "earlier", turn: "gone" } },
    lost: { text: "c", isPrompt: true, run: { text: "never saved", turn: "gone" } },
    running: { text: "d", isPrompt: true, run: { text: "running" } },
    unposted: { text: "e", isPrompt: true, run: { text: "never posted" } },
  });
  await eventually(() => expect(host.output()).toContain("unposted stays due"));
  finish("Waited for.");
  expect((await told(host, 5)).map((text) => text.split("\n\n").at(-1)).sort()).toEqual([
    expect.stringMatching(/^Golem was stopped before it finished/),
    ...["Kept reply.", "Run now.", "Saved reply.", "Waited for."],
  ]);
  expect(host.turns).toHaveLength(3);
});

test("500 that are overdue all come, each once and in order, and the prompts among them share turns", async () => {
  const host = await start();
  const numbers = Array.from({ length: 500 }, (_, index) => index);
  const fields = (number: number) => ({ text: `n${number}.`, isPrompt: number >= 250, due: new Date(number * 1000) });
  await restartWith(host, Object.fromEntries(numbers.map((number) => [`r${number}`, fields(number)])));
  const numbersIn = (texts: string[]) =>
    [...texts.join("\n").matchAll(/^n(\d+)\.$/gm)].map(([, digits]) => Number(digits));
  // The built-in provider repeats what woke it.
  await eventually(() => expect(numbersIn(host.user.messages.map(({ text }) => text))).toEqual(numbers));
  await noneLeft(host);
  expect(host.turns.length).toBeLessThan(250);
});

test("an empty at, cron or timeZone counts as absent", async () => {
  const host = await start();
  const empty = { text: "a", at: "", cron: " ", timeZone: "" };
  expect(await host.callAsModel("setReminder", { ...empty, inMinutes: 5 })).toMatch(/is due .* \(Asia\/Tokyo\)/);
  expect(await host.callAsModel("setReminder", { ...empty, cron: "0 9 1 1 *" })).toContain("is first due");
  expect(await host.callAsModel("setReminder", empty)).toContain("give exactly one of");
});

test("a file that cannot be read is named and kept, and the others go on", async () => {
  const host = await start();
  const edited = `\uFEFF{ "format": 1, "text": "Edited.", "due": "2020-01-01T00:00Z", "timeZone": "UTC" }\r\n`;
  await restartWith(host, { cut: '{"format":1,', newer: { format: 2 }, edited });
  expect(await told(host, 1)).toEqual([expect.stringContaining("Edited.")]);
  expect(await host.call("listReminders")).toMatch(/cut\.json is passed over.*\n.*newer\.json .* its format is 2/);
  expect(readdirSync(folderOf(host))).toEqual(expect.arrayContaining(["cut.json", "newer.json"]));
});

test("a time zone that does not exist is refused, with the fix", async () => {
  const host = await start();
  const result = await host.callAsModel("setReminder", { text: "a", at: "09:00", timeZone: "Lisbon" });
  expect(result).toContain('"Lisbon" is no time zone. Use a name such as Europe/Lisbon.');
  await expect(start({ REMINDERS_TIME_ZONE: "Mars" })).rejects.toThrow('REMINDERS_TIME_ZONE: "Mars" is no time zone');
});
