import { expect, test } from "vitest";
import { hostHere } from "../../support/in-process.js";
import { extension } from "../../support/project.js";

const source = `import { tool } from "golem-agent-sdk";
/**
 * Look at a file.
 * @readonly
 */
function look() { return "seen"; }
/** Wipe the disk. @destructive @idempotent */
function wipe() { return "wiped"; }
const retried = <A extends unknown[], R>(fn: (...args: A) => R) => (...args: A) => fn(...args);
class Shelf {
  /** Count the books. @readonly */
  count() { return "3"; }
}
export const tools = {
  /** @readonly false */
  touch() {},
  look, wipe, again: retried(look), shelf: new Shelf(),
  overruled: tool({ run: look, readOnly: false }),
  send: tool({ title: "Send\\na letter", openWorld: true, run: () => "sent" }),
};`;

test("@readonly counts in the permissions, through a wrapper and on a method, unless an option says otherwise", async () => {
  const host = await hostHere(extension(source, { golem: { permissions: { mode: "read-only" } } }));
  expect(host.registrations()[0].tools.map(({ name, description }) => `${name}: ${description}`)).toEqual([
    ...["look: Look at a file.", "again: Look at a file.", "shelf_count: Count the books."],
  ]);
  expect(await host.call("shelf_count")).toBe("3");
});

test("whoever approves a call sees its title and hints", async () => {
  const host = await hostHere(extension(source, { golem: { permissions: { mode: "ask" } } }));
  host.user.script("yes", "yes");
  expect([await host.call("wipe"), await host.call("send")]).toEqual(["wiped", "sent"]);
  expect(host.user.messages.map(({ text }) => /^Tool: .*/m.exec(text)[0])).toEqual([
    "Tool: wipe (destructive, safe to repeat)",
    "Tool: send (Send a letter, reaches other systems)",
  ]);
});
