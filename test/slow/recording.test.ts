import { join } from "node:path";
import { expect, test } from "vitest";
import { golemAtTerminal, hasTerminal } from "../support/packaging/terminal.js";
import { golem } from "../support/project.js";
import { callsIn, readJson, shop } from "../support/shop.js";

const FILE = "test/recordings/all.json";

test.runIf(hasTerminal)("answers at the terminal are recorded with their calls, and given again", async () => {
  const home = shop({}, { ".env": "SHOP_KEY=sk/live+0123456789\n" });
  const { exitCode } = await golemAtTerminal({ home, env: process.env }, ["dev", "--record", FILE], {
    "No language model": "shirt\n",
    "Which size?": "m\n",
    "→ size m": "refund\n",
    "Allow refund": "y\n",
    "→ refunded": "\u0003",
  });
  expect(exitCode).toBe(0);
  expect(callsIn(readJson(join(home, FILE))).map(({ questions }) => questions)).toEqual([
    [{ kind: "ask", text: "Which size?", answer: "m" }],
    [{ kind: "approve", text: "refund {}", answer: "yes" }],
  ]);
  expect(await golem(["replay", FILE], { cwd: home })).toMatchObject({ exitCode: 0 });
});
