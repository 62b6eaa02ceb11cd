import { expect, test } from "vitest";
import { personal } from "../support/chat-projects.js";
import { golemAtTerminal, hasTerminal } from "../support/packaging/terminal.js";

test.runIf(hasTerminal)("`call` and `dev` ask at a terminal", async () => {
  const user = { home: personal, env: { NO_COLOR: "1" } };
  const args = ["call", "ask", "--args", '{"text":"Size?","choices":["small","medium"]}'];
  const called = await golemAtTerminal(user, args, { "Size? [small, medium]": "2\r" });
  expect(called.shown).toMatch(/\nmedium\s*$/);
  const { shown } = await golemAtTerminal(user, ["dev"], {
    "calls a tool": "ask text=Name?\r",
    "Name? ": "Golem\r",
    "→ Golem": "pay to=a\r",
    "Allow pay": "y\r",
    "→ paid a": "\x04",
  });
  expect(shown).not.toContain("error");
});
