import { describe, expect, test } from "vitest";
import { chatHere } from "../../support/chat-here.js";
import { echo, held, stateOf } from "../../support/chat-service.js";
import { eventually } from "../../support/running.js";

const DOWN = { status: 500 };

describe("a text that cannot be sent", () => {
  test.each([DOWN, { status: 400 }])(
    "goes as plain text after %j, whole, for a reply and for user.tell",
    async (refusal) => {
      const { service, host } = await chatHere({ limits: { chatPause: 5 } });
      service.refuse = ({ text }) => (/>>|^- -/.test(text) ? refusal : undefined);
      host.script(`${">".repeat(1500)} deep`);
      service.write("Go.");
      await service.shows("deep");
      expect(service.texts().join("").replaceAll("\\", "").replace(" ", "")).toBe(`${">".repeat(1500)}deep`);
      await host.call("tell", { text: "- - a" });
      expect(service.texts().at(-1)).toBe("\\- - a");
    },
  );

  test("in any form is given up once the service takes another, and the rest of the reply and the chat go on", async () => {
    const { service, host } = await chatHere({ members: "maxLength = 80", limits: { chatPause: 5 } });
    service.refuse = ({ text }) => (text.includes("poison") ? DOWN : undefined);
    host.script(`${"poison ".repeat(10)}\n\n${"good ".repeat(10)}`, echo);
    service.write("one");
    service.write("two");
    await service.shows("re: two");
    expect(service.texts().map((text) => text.slice(0, 14))).toEqual([
      "I am having tr",
      "good good good",
      "The reply coul",
      "re: two",
    ]);
  });
});

describe("an outage", () => {
  test("holds the replies in order, and gives up none", async () => {
    const { service, host } = await chatHere({ limits: { chatPause: 2 } });
    let failures = 0;
    // It ends just as the first reply is tried again.
    service.refuse = ({ text }) =>
      ++failures > 20 && (text === "re: one" || service.sent.length > 0) ? undefined : DOWN;
    host.script(echo, echo);
    service.write("one");
    service.write("two");
    await service.shows("re: two");
    expect(service.texts()).toEqual(["re: one", "re: two"]);
  });

  test("that outlasts a reply, counted across a restart, is told of once the service is back", async () => {
    const { service, host } = await chatHere({ limits: { chatPause: 5, chatOutage: 1000 } });
    service.refuse = () => DOWN;
    host.script(echo);
    service.write("one");
    const since = await eventually(() => {
      expect(stateOf(host.stateDir).inbox).toMatchObject([{ failingSince: expect.any(Number) }]);
      return stateOf(host.stateDir).inbox[0].failingSince;
    });
    await host.restart();
    await eventually(() => {
      const { inbox, owed } = stateOf(host.stateDir);
      expect([inbox.filter(({ failingSince }) => failingSince !== since), inbox.length, owed.length]).toEqual([
        [],
        0,
        1,
      ]);
    });
    await host.restart();
    service.refuse = () => undefined;
    await eventually(() => expect(stateOf(host.stateDir).owed).toEqual([]));
    expect(service.texts()).toEqual([expect.stringMatching(/^An earlier reply could not be sent/)]);
  });
});

describe("a long turn", () => {
  test("shows its tools' names in one quiet message, which is edited, across a restart too", async () => {
    const { service, host } = await chatHere({ limits: { chatActivity: 20 } });
    const [first, second] = [held(), held()];
    host.script({ call: "canReach", args: { conversation: "chat:private" } }, first.step, second.step);
    service.write("Work.");
    expect(await service.shows("Working")).toMatchObject({ text: "Working. Tools so far: canReach", isQuiet: true });
    await eventually(() => expect(stateOf(host.stateDir).inbox).toMatchObject([{ progress: "1" }]));
    await host.restart({ extension: "chat-bridge" });
    first.release([{ call: "paid" }, { call: "paid" }, { call: "*odd*" }]);
    const names = "canReach, paid ×2, \\*odd\\*";
    await eventually(() =>
      expect(service.edits.at(-1)).toMatchObject({ id: "1", text: `Working. Tools so far: ${names}` }),
    );
    second.release("Done.");
    await eventually(() => expect(service.edits.at(-1).text).toBe(`Finished. Tools used: ${names}`));
    await service.shows("Done");
    expect(service.sent).toHaveLength(2);
  });

  test("shows nothing where messages cannot be edited", async () => {
    const { service, host } = await chatHere({ members: "edit = undefined as never", limits: { chatActivity: 10 } });
    const slow = held();
    host.script({ call: "paid" }, slow.step);
    service.write("Work.");
    await eventually(() => expect(service.typing.length).toBeGreaterThan(10));
    slow.release("Done.");
    await service.shows("Done");
    expect(service.texts()).toEqual(["Done."]);
  });
});
