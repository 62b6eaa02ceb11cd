import { expect, test } from "vitest";
import { fromMrkdwn, toMrkdwn } from "../src/mrkdwn.js";

test.for([
  ["# Plan\n\n**a** *b* ~~c~~ `d < e`", "*Plan*\n\n*a* _b_ ~c~ `d &lt; e`"],
  ["```js\nif (a && b) go();\n```", "```\nif (a &amp;&amp; b) go();\n```"],
  ["3. a\n   - b\n4. [x] c", "3. a\n    • b\n4. [x] c"],
  ["# **Title**\n\n**a _b **c**_** [**d**](https://example.com)", "*Title*\n\n*a _b c_* <https://example.com|d>"],
  ["> a\n> b", "> a\n> b"],
  [
    "[a > b](https://example.com/?a|b&c) https://example.com",
    "<https://example.com/?a%7Cb&amp;c|a &gt; b> <https://example.com>",
  ],
  ["| a |\n|---|\n| b |", "```\n| a |\n|---|\n| b |\n```"],
  ["Status:\n\n[db]: down\n[db]: up", "Status:\n\n[db]: down\n[db]: up"],
  ["1\\. not a list", "1. not a list"],
] as const)("%j is sent as %j", ([markdown, mrkdwn]) => {
  expect(toMrkdwn(markdown)).toBe(mrkdwn);
});

test.for([
  "<!everyone>",
  "a <!channel|all> b",
  "`<!here>`",
  "```\n<!here>\n```",
  "\\<!here\\>",
  "[a](<!here>)",
  "![a](@U1)",
  "[a><!here](https://example.com)",
  "[a](https://example.com/><!here)",
  "<div>\n<!subteam^S1> <@U1>\n</div>",
])("%j mentions nobody", (markdown) => {
  expect(toMrkdwn(markdown)).not.toMatch(/<(?!https:)/);
});

test("what somebody typed comes back as they typed it", () => {
  const sent = "<http://example.com|example.com> <https://example.com/?a&amp;b> <https://example.com|this> &amp;lt;";
  expect(fromMrkdwn(sent)).toBe("example.com https://example.com/?a&b [this](https://example.com) &lt;");
});
