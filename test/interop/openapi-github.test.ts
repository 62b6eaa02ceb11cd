import { readFileSync } from "node:fs";
import { join } from "node:path";
import { startHost } from "golem-agent-sdk/testing";
import { afterAll, expect, test } from "vitest";
import { githubDocument } from "../../scripts/github-openapi.js";
import { apiExtension, JSON_TYPE, startApi } from "../support/openapi.js";
import { golem } from "../support/project.js";
import { typeErrors } from "../support/type-check.js";
import QUERIES from "./github-queries.json";

const api = await startApi({ "/repos/ada/notes/issues": [201, JSON_TYPE, '{"number":7}'] });
const folder = apiExtension(undefined, { spec: await githubDocument(), baseUrl: api.url });
const host = await startHost({ extensions: [folder] });
afterAll(async () => {
  await host.close();
  api.close();
});

test("its 1,234 operations are two tools, through which an issue is made", async () => {
  const { tools } = host.registrations()[0];
  expect(tools).toMatchObject([
    { name: "api_search", description: expect.stringContaining("1234") },
    { name: "api_call" },
  ]);
  expect(JSON.stringify(tools).length).toBeLessThan(1500);
  const args = { owner: "ada", repo: "notes", title: "Typo", labels: ["docs"] };
  expect(await host.callAsModel("api_call", { name: "api_issues_create", arguments: args })).toBe('{"number":7}');
  expect(api.requests).toMatchObject([{ method: "POST", body: '{"title":"Typo","labels":["docs"]}' }]);
});

test("its contents are its groups, whose names lead to every operation", async () => {
  const groups = [...(await host.call("api_search")).matchAll(/^(.+): \d+ tools?$/gm)].map(([, name]) => name);
  const names = new Set();
  for (const query of groups) {
    const matches = await host.call("api_search", { query });
    for (const name of matches[0].group?.tools ?? matches.map((match) => match.name)) names.add(name);
  }
  expect([groups.length, names.size]).toEqual([44, 1234]);
});

// The queries and their answers are model-written. bench/README.md says how each set was used.
test.each([
  ["tuning", 63],
  ["extending", 59],
  ["unseen", 47],
])("of the %s queries, at least %i find the right operation", async (set, least) => {
  const misses = [];
  for (const [query, ids] of Object.entries(QUERIES[set])) {
    const names = (await host.call("api_search", { query })).map(({ name }) => name);
    if (!ids.some((id) => names.includes(`api_${id.replace("/", "_")}`))) misses.push(query);
  }
  expect(Object.keys(QUERIES[set]).length - misses.length, misses.join("\n")).toBeGreaterThanOrEqual(least);
});

test("its generated client has the types of arguments and answers", async () => {
  await golem(["generate", folder, "--out", join(folder, "client.ts")]);
  const use = `import { tools } from "./client.js";
const issue = await tools.api_issues_create.call({ owner: "ada", repo: "notes", title: "Typo" });
export const facts: [number, string | undefined] = [issue.number, issue.user?.login];
// @ts-expect-error: the title is required
await tools.api_issues_create.call({ owner: "ada", repo: "notes" });
// @ts-expect-error: an issue has no such field
issue.colour;`;
  expect(await typeErrors({ "client.ts": readFileSync(join(folder, "client.ts"), "utf8"), "use.ts": use })).toBe("");
});
