import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { beforeAll, expect, test } from "vitest";
import { serveHttp } from "../support/mcp-clients.js";
import { extension, ROOT, temporaryFolder } from "../support/project.js";
import { SOURCE } from "./server-extension.js";

const SUITE = join(ROOT, "node_modules/@modelcontextprotocol/conformance/dist/index.js");

const PASSING = [
  "server-initialize",
  "ping",
  "logging-set-level",
  "tools-list",
  "tools-call-simple-text",
  "tools-call-image",
  "tools-call-audio",
  "tools-call-embedded-resource",
  "tools-call-mixed-content",
  "tools-call-with-logging",
  "tools-call-error",
  "tools-call-with-progress",
  "tools-call-elicitation",
  "json-schema-2020-12",
  "server-sse-multiple-streams",
  "dns-rebinding-protection",
];

const NOT_COUNTED = { "server-sse-polling": "a stream cannot be resumed, of which the suite only warns" };

const NO_METHOD = "Method not found";
const NO_TOOL = "unknown tool";

/** The reason, what the suite then reports, and the scenarios. */
const FAILING = [
  [
    "resources are not served",
    NO_METHOD,
    ["list", "read-text", "read-binary", "templates-read", "subscribe", "unsubscribe"].map((end) => `resources-${end}`),
  ],
  [
    "prompts are not served",
    NO_METHOD,
    ["list", "get-simple", "get-with-args", "get-embedded-resource", "get-with-image"].map((end) => `prompts-${end}`),
  ],
  ["completion is only for prompts and resources", NO_METHOD, ["completion-complete"]],
  ["a tool cannot ask for sampling", NO_TOOL, ["tools-call-sampling"]],
  ["a question has one field, with no default", NO_TOOL, ["elicitation-sep1034-defaults"]],
  ["choices have no titles, and only one can be taken", NO_TOOL, ["elicitation-sep1330-enums"]],
].flatMap(([reason, report, scenarios]) => scenarios.map((scenario) => [scenario, reason, report]));

/** The checks of each scenario. */
const results = {};
const withStatus = (scenario, ...statuses) => results[scenario].filter(({ status }) => statuses.includes(status));

beforeAll(async () => {
  // The suite cannot send a token.
  const server = await serveHttp(extension(SOURCE), { args: ["--no-auth"] });
  const output = temporaryFolder();
  const args = [SUITE, "server", "--url", server.url, "--suite", "all", "--output-dir", output];
  const { stderr } = await execa(process.execPath, args, { reject: false, cwd: output });
  await server.stop();
  for (const folder of readdirSync(output)) {
    const [, scenario] = /^server-(.+)-\d{4}-\d\d-\d\dT/.exec(folder);
    results[scenario] = JSON.parse(readFileSync(join(output, folder, "checks.json"), "utf8"));
  }
  if (Object.keys(results).length === 0) throw new Error(`the suite, which needs Node 24, did not run: ${stderr}`);
});

test("each of the 32 scenarios is accounted for, and at least 16 pass", () => {
  const pinned = [...PASSING, ...Object.keys(NOT_COUNTED), ...FAILING.map(([scenario]) => scenario)];
  expect(Object.keys(results).sort()).toEqual(pinned.sort());
  expect(pinned).toHaveLength(32);
  expect(PASSING.length).toBeGreaterThanOrEqual(16);
});

test.each(PASSING)("%s passes", (scenario) => {
  expect(withStatus(scenario, "FAILURE", "WARNING")).toEqual([]);
  expect(withStatus(scenario, "SUCCESS")).not.toEqual([]);
  // Some scenarios take any text for a result, even that of an error.
  const errors = results[scenario].filter(({ details }) => details?.result?.isError);
  expect(errors).toHaveLength(scenario === "tools-call-error" ? 1 : 0);
});

test.each(Object.entries(NOT_COUNTED))("%s is not counted: %s", (scenario) => {
  expect(withStatus(scenario, "FAILURE", "SUCCESS")).toEqual([]);
  expect(withStatus(scenario, "WARNING")).not.toEqual([]);
});

test.each(FAILING)("%s fails: %s", (scenario, _reason, report) => {
  expect(withStatus(scenario, "FAILURE")).toMatchObject([{ errorMessage: expect.stringContaining(report) }]);
});
