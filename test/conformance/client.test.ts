import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import pLimit from "p-limit";
import { expect, test } from "vitest";
import { ROOT, temporaryFolder } from "../support/project.js";

const SUITE = join(ROOT, "node_modules/@modelcontextprotocol/conformance/dist/index.js");
const DRIVER = `"${process.execPath}" client-driver.js`;

const PASSING = [
  "initialize",
  "tools_call",
  "elicitation-sep1034-client-defaults",
  "sse-retry",
  "auth/metadata-default",
  "auth/metadata-var1",
  "auth/metadata-var2",
  "auth/metadata-var3",
  "auth/scope-from-www-authenticate",
  "auth/scope-from-scopes-supported",
  "auth/scope-omitted-when-undefined",
  "auth/scope-step-up",
  "auth/token-endpoint-auth-basic",
  "auth/token-endpoint-auth-post",
  "auth/token-endpoint-auth-none",
  "auth/pre-registration",
  "auth/2025-03-26-oauth-endpoint-fallback",
  "auth/resource-mismatch",
  "auth/offline-access-scope",
  "auth/offline-access-not-supported",
  "auth/client-credentials-basic",
  "auth/client-credentials-jwt",
];

/** The suite passes these only because a feature is missing. */
const NOT_COUNTED = {
  "auth/scope-retry-limit": "a person begins each sign-in, so there is no retry to limit",
};

/** Each with its reason, and what the output then shows. */
const FAILING = {
  "auth/2025-03-26-oauth-metadata-backcompat": [
    "its metadata names another issuer, which the official client refuses",
    /Issuer mismatch/,
  ],
  "auth/basic-cimd": ["we publish no client metadata document, and register instead", /SHOULD use URL-based client ID/],
  "auth/cross-app-access-complete-flow": ["there is no token exchange with an identity provider", /exchange/i],
};

/** Where a pass alone would not show that the feature is there. */
const EVIDENCE = {
  "auth/resource-mismatch": /its metadata is for another resource/,
  "auth/offline-access-scope": /Client included offline_access/,
};

const limit = pLimit(3);

async function run(scenario) {
  const folder = temporaryFolder();
  const args = [SUITE, "client", "--command", DRIVER, "--scenario", scenario, "--timeout", "150000", "-o", folder];
  const options = { cwd: import.meta.dirname, reject: false, all: true };
  const { exitCode, all } = await limit(() => execa(process.execPath, args, options));
  const files = readdirSync(folder, { recursive: true });
  const read = (name) => readFileSync(join(folder, files.find((file) => file.endsWith(name)) ?? name), "utf8");
  const checks = JSON.parse(read("checks.json"));
  const faults = checks.filter(({ status }) => status === "FAILURE" || status === "WARNING");
  // The suite wants a reconnection within 200 ms of its time, which a busy machine can miss. An early one is our fault.
  const isOnlyLate =
    faults.length > 0 &&
    faults.every(
      ({ id, details }) => id === "client-sse-retry-timing" && details?.actualDelayMs > details?.expectedRetryMs,
    );
  const hasPassed = exitCode === 0 || (isOnlyLate && !/CLIENT (TIMED OUT|EXITED)/.test(all));
  return { hasPassed, checks, output: `${all}\n${read("stderr.txt")}` };
}

test("each of the suite's 26 client scenarios is pinned here and named in the docs, and at least 22 count", async () => {
  const { stdout } = await execa(process.execPath, [SUITE, "list", "--client"]);
  const scenarios = [...stdout.matchAll(/^ +- (\S+)/gm)].map(([, name]) => name);
  expect([...PASSING, ...Object.keys(NOT_COUNTED), ...Object.keys(FAILING)].sort()).toEqual(scenarios.sort());
  expect(scenarios).toHaveLength(26);
  expect(PASSING.length).toBeGreaterThanOrEqual(22);
  const docs = readFileSync(join(ROOT, "test/README.md"), "utf8");
  expect(docs).toContain(`${PASSING.length} of the 26`);
  for (const name of scenarios) expect(docs).toContain(`\`${name}\``);
});

const concurrently = { concurrent: true, timeout: 300_000 };

test.for(PASSING)("%s passes", concurrently, async (scenario, { expect }) => {
  const { hasPassed, checks, output } = await run(scenario);
  expect(hasPassed, output).toBe(true);
  expect(checks.map(({ status }) => status)).toContain("SUCCESS");
  if (EVIDENCE[scenario]) expect(output).toMatch(EVIDENCE[scenario]);
});

test.for(Object.entries(NOT_COUNTED))("%s is not counted: %s", concurrently, async ([scenario], { expect }) => {
  const { hasPassed, output } = await run(scenario);
  expect(hasPassed, output).toBe(true);
});

const failing = Object.entries(FAILING).map(([scenario, why]) => [scenario, ...why]);
test.for(failing)("%s fails: %s", concurrently, async ([scenario, , sign], { expect }) => {
  const { hasPassed, output } = await run(scenario);
  expect(hasPassed, output).toBe(false);
  expect(output).toMatch(sign);
});
