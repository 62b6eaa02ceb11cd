import { expect, test } from "vitest";
import { extension, golem } from "../../support/project.js";
import { hostFor } from "../../support/running.js";

const source = `import { tool, type ToolContext } from "golem-agent-sdk";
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
  copy({ progress }: ToolContext) {
    progress(0 / 0);
    progress(1, 3, "with " + process.env.KEY);
    progress(3, 3);
    return "copied";
  },
};`;

test("@readonly counts in the permissions, through a wrapper and on a method, unless an option says otherwise", async () => {
  const host = await hostFor(extension(source, { golem: { permissions: { mode: "read-only" } } }));
  expect(host.registrations()[0].tools.map(({ name, description }) => `${name}: ${description}`)).toEqual([
    ...["look: Look at a file.", "again: Look at a file.", "shelf_count: Count the books."],
  ]);
  expect(await host.call("shelf_count")).toBe("3");
});

test("whoever approves a call sees its title and hints", async () => {
  const host = await hostFor(extension(source, { golem: { permissions: { mode: "ask" } } }));
  host.user.script("yes", "yes");
  expect([await host.call("wipe"), await host.call("send")]).toEqual(["wiped", "sent"]);
  expect(host.user.messages.map(({ text }) => /^Tool: .*/m.exec(text)[0])).toEqual([
    "Tool: wipe (destructive, safe to repeat)",
    "Tool: send (Send a letter, reaches other systems)",
  ]);
});

test("progress shows at the terminal, with no secret, and is no part of the result", async () => {
  const cwd = extension(source, { golem: { env: { KEY: { secret: true, default: "sesame" } } } });
  const { stdout, stderr } = await golem(["call", "copy"], { cwd });
  expect([stdout, stderr.match(/progress.*/g)]).toEqual(["copied", ["progress 1/3: with [secret]", "progress 3/3"]]);
});
