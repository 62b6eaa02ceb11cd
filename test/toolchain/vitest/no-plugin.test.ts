import { toolset } from "golem-agent-sdk";
import { expect, test } from "vitest";

test("without the plugin, the error names it", () => {
  expect(() => toolset({ add: (a) => a })).toThrow('add the plugin from "golem-agent-sdk/vitest"');
});
