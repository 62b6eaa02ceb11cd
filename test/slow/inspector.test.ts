import { expect, test } from "vitest";
import { inspector, pageAt } from "../support/inspector.js";
import { atTerminal, hasTerminal } from "../support/packaging/terminal.js";
import { extension } from "../support/project.js";
import { eventually } from "../support/running.js";

const SOURCE = `import { tool, user } from "golem-agent-sdk";
export const tools = [tool({ permission: "ask", run: async function pick(round: number) { return round + ": " + await user.ask("Which of " + round + "?"); } })];`;

test.runIf(hasTerminal)("a question is put to the terminal and the page, and the first answer counts", async () => {
  const terminal = atTerminal(["dev", "--ui"], { cwd: extension(SOURCE) });
  await terminal.shows("No language model");
  const { follow, post } = pageAt(/Inspector: (\S+)/.exec(terminal.shown())[1]);
  const feed = await follow();
  const answer = async (name, given) =>
    post(`steps/${(await feed.step({ name, status: "waiting" })).id}/answer`, { answer: given });

  terminal.type("pick round=1\r");
  await terminal.shows('Allow pick {"round":1}');
  await answer("approve", 0);
  await terminal.shows("Which of 1?");
  terminal.type("typed\r");
  await feed.step({ kind: "turn", output: "1: typed" });
  await feed.step({ name: "ask", status: "done", output: "typed" });

  await post("calls", { name: "pick", args: '{"round":2}' });
  await terminal.shows('Allow pick {"round":2}');
  terminal.type("y\r");
  await terminal.shows("Which of 2?");
  await answer("ask", "clicked");
  await feed.step({ kind: "call", output: "2: clicked" });

  // The question that the page answered no longer holds the terminal.
  terminal.type("hello\r");
  await feed.step({ kind: "turn", input: "hello", status: "done" });
  terminal.type("\x04");
  expect((await terminal.child).exitCode).toBe(0);
});

test("the oldest steps are forgotten past the limits on their text and their number", {
  timeout: 180_000,
}, async () => {
  const folder = extension(`import { tool } from "golem-agent-sdk";
    const small = tool({ run: function small() {} });
    async function many(count: number) { for (let done = 0; done < count; done++) await small.call(); }
    const large = tool({ maxResult: 1_000_000, run: () => "x".repeat(1_000_000) });
    export const tools = [small, many, large];`);
  const { follow, post, at } = await inspector(folder);
  const feed = await follow();
  const run = async (name, args = "") => feed.step({ id: (await post("calls", { name, args })).id, status: "done" });
  const first = await run("large");
  for (let count = 0; count < 35; count++) await run("large");
  expect(feed.steps.size).toBe(33);
  expect(feed.isPartial).toBe(true);
  expect((await fetch(at(`api/steps/${first.id}`))).status).toBe(404);

  // It is still running when the limit is reached, so it stays and its oldest calls go.
  const { id } = await post("calls", { name: "many", args: '{"count":25100}' });
  await eventually(() => expect(feed.steps.get(id)?.status).toBe("done"), 150_000);
  await eventually(() => expect(feed.steps.size).toBeLessThanOrEqual(25_000));
  const newcomer = await follow();
  await eventually(() => expect([...newcomer.steps.keys()]).toEqual([...feed.steps.keys()]));
});
