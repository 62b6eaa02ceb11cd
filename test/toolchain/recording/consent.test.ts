import { expect, onTestFinished, test, vi } from "vitest";
import { hostHere } from "../../support/in-process.js";
import { extension, withPackages } from "../../support/project.js";
import { DIARY, ERRANDS, fileOf, ORDER_FIXTURE, ranIn, recordingOf } from "../../support/shop.js";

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
  const folder = extension(ERRANDS);
  const replaying = (await hostHere(folder)).replay(fileOf(recordingOf([[call]])));
  expect([
    await replaying.then(
      () => true,
      () => false,
    ),
    ranIn(folder),
  ]).toEqual([passes, ran]);
});

test("a mocked tool does not run for another tool either", async () => {
  const folder = extension(ERRANDS);
  const calls = ["mail", "notify"].map((tool) => ({ tool, arguments: {}, result: "ok" }));
  const replaying = (await hostHere(folder)).replay(fileOf(recordingOf([calls], { mail: { mock: true } })));
  await expect(replaying).rejects.toThrow("mail is mocked in this recording, so it did not run");
  expect(ranIn(folder)).toBe("");
});

test('"always" does not cover a call whose approval was refused', async () => {
  const folder = extension(ERRANDS);
  const call = { ...both([approval("c", "no")]), always: ["erase"] };
  await expect((await hostHere(folder)).replay(fileOf(recordingOf([[call]])))).rejects.toThrow(
    "questions have changed",
  );
  expect(ranIn(folder)).toBe("");
});

test("code that now asks one at a time gets the answers that were held back for their order", async () => {
  const source = DIARY.replace(/const tidy = .*/, (line) =>
    line.replace(/=> .*/, "=> { for (const name of names) await erase.call({ name }).catch(() => {}); };"),
  );
  const host = await hostHere(withPackages(extension(source, { name: "diary" }), ["golem-agent-sdk"]));
  const real = setTimeout;
  const patience = vi.spyOn(globalThis, "setTimeout");
  patience.mockImplementation((run, time, ...rest) => real(run, time === 10_000 ? 500 : time, ...rest));
  onTestFinished(() => patience.mockRestore());
  await expect(host.replay(ORDER_FIXTURE)).rejects.toThrow("the result has changed");
  expect(await host.call("note", { text: "end" })).toMatch(/^(?!.*-c)(?=.*-a)(?=.*-b)/);
});
