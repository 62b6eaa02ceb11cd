import { expect, test } from "vitest";
import { atTerminal, hasTerminal } from "../packaging/support/terminal.js";
import { pageAt } from "../support/inspector.js";
import { extension } from "../support/project.js";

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
