import { expect, test } from "vitest";
import { hostHere } from "../../support/in-process.js";
import { apiExtension, documentOf, object, TEXT } from "../../support/openapi.js";
import { extension } from "../../support/project.js";

const LISTING_BYTES = 16_000;

/** `operations` has the rest of each operation by its id. */
function apiOf(operations, options = {}) {
  const entries = Object.entries(operations).map(([id, rest], index) => [id, ["get", `/${index}`, rest]]);
  const info = { title: "Jukebox", description: "Plays music at home.", version: "1" };
  return hostHere(apiExtension(documentOf(Object.fromEntries(entries), { info }), { search: true }, options));
}
const many = (length, entryOf) => Object.fromEntries(Array.from({ length }, (_, index) => entryOf(index)));
const descriptionIn = (host) => host.registrations()[0].tools[0].description;
const namesOf = (matches) => matches.map(({ name }) => name);

async function listing(host, query) {
  const text = await host.callAsModel("api_search", { query });
  expect(Buffer.byteLength(text)).toBeLessThanOrEqual(LISTING_BYTES);
  return text;
}

const JUKEBOX = {
  ...many(7, (index) => [`control${index}`, { tags: ["Remote player"] }]),
  wipe: { tags: ["Admin"] },
  getAlbum: { tags: ["Albums"] },
  listAlbums: {},
  findPlayer: { tags: ["Devices"], summary: "Find a remote player" },
};

test("the description says what the service is, and no query gives every tool that is not denied", async () => {
  const host = await apiOf(JUKEBOX, { golem: { permissions: { deny: ["wipe", "control6"] } } });
  expect(descriptionIn(host)).toMatch(
    /9 tools of api \(Jukebox: Plays music at home\.\).* Remote player, Albums, Devices\.$/,
  );
  for (const args of [{}, { query: "" }, { query: null }, { query: " * " }]) {
    expect((await host.callAsModel("api_search", args)).split("\n").slice(1)).toEqual([
      "Remote player: api_control0, api_control1, api_control2, api_control3, api_control4, api_control5",
      "Albums: api_getAlbum, api_listAlbums",
      "Devices: api_findPlayer",
    ]);
  }
  expect(await listing(host, "Remote player")).not.toContain("control6");
  expect(await listing(host, "Admin")).toBe("[]");
});

test("a group's name, however it is spelt, gives its tools beside the best matches", async () => {
  const host = await apiOf(JUKEBOX);
  for (const query of ["Remote player", '"remote_players"']) {
    const matches = await host.call("api_search", { query });
    expect(matches).toHaveLength(5);
    for (const match of matches)
      expect(match).toMatchObject({ description: expect.any(String), parameters: object({}) });
    expect(namesOf(matches)).toContain("api_findPlayer");
    expect(matches[0].group).toEqual({
      name: "Remote player",
      tools: Object.keys(many(7, (n) => [`api_control${n}`])),
    });
  }
  const albums = await host.call("api_search", { query: "albums" });
  expect(albums.map(Object.keys)).toEqual(Array(2).fill(["name", "description", "parameters"]));
});

test("a group that is too large for one answer has pages, which hold all its tools", async () => {
  const parameters = [{ name: "text", in: "query", description: "語".repeat(200), schema: TEXT }];
  const rest = { tags: ["Things"], description: "語".repeat(800), parameters };
  const host = await apiOf(many(600, (index) => [`${"long".repeat(12)}${index}`, rest]));
  expect(await listing(host)).toMatch(/\nThings: 600 tools$/);
  const names = [];
  for (let query = "Things"; query; ) {
    const [{ group }] = JSON.parse(await listing(host, query));
    names.push(...group.tools);
    query = group.more?.match(/"(.+)"/)[1];
  }
  expect([names.length, new Set(names).size]).toEqual([600, 600]);
});

test("thousands of groups have pages too, and the description names only some", async () => {
  const host = await apiOf(many(2000, (index) => [`get${index}`, { tags: [`Größe\n${index}`] }]));
  expect(descriptionIn(host)).toMatch(/^.{0,1000} and 19\d\d more\.$/);
  const groups = [];
  for (let query = ""; query !== undefined; ) {
    const page = await listing(host, query);
    groups.push(...page.match(/^.+(?=: 1 tool$)/gm));
    query = page.match(/search for "(.+)"/)?.[1];
  }
  expect(new Set(groups).size).toBe(2000);
  expect(JSON.parse(await listing(host, groups.at(-1)))[0].name).toBe("api_get1999");
});

test("tools with no group are grouped by their keys, or else by a word that their names share", async () => {
  const host = await hostHere(
    extension(`import { tool, toolset } from "golem-agent-sdk";
const named = (names: string) => names.split(" ").map((name) => tool({ name, input: { type: "object" }, run() {} }));
export const tools = [
  toolset({ stock: named("show count"), own: named("listInvoices") }, { search: "shop" }),
  { web: toolset(named("browser_tab_open browser_tab_close browser_click browser_getCookies browser_setCookie"), { search: "web" }) },
];`),
  );
  const linesOf = async (search) => (await host.call(search)).split("\n").slice(1);
  expect(await linesOf("shop_search")).toEqual(["stock: stock_show, stock_count", "own: own_listInvoices"]);
  expect(await linesOf("web_search")).toEqual([
    "tab: web_browser_tab_open, web_browser_tab_close",
    "cookies: web_browser_getCookies, web_browser_setCookie",
    "browser: web_browser_click",
  ]);
});

test("a tool is found by the words of its name, whatever else its description says", async () => {
  const lists = ["labels", "documents", "notes", "users", "tasks", "groups"];
  const parts = ["Label", "Time", "Attachment", "Reaction", "Comment", "Milestone"];
  const host = await apiOf({
    ...Object.fromEntries(lists.map((what) => [`${what}_list`, { summary: `List ${what}, by tags` }])),
    tags_list: { description: "Filters by owner and by the permissions of whoever asks." },
    ...Object.fromEntries(parts.map((what) => [`issueAdd${what}`, { summary: `Add a ${what} to an issue` }])),
    issueCreateIssue: { summary: "Create an issue. Of a deadline only the day counts, and its hour is ignored." },
    rotateAPIKeys: {},
  });
  const first = async (query) => (await host.call("api_search", { query }))[0]?.name;
  expect(await first("list tags")).toBe("api_tags_list");
  expect(await first("open a new issue")).toBe("api_issueCreateIssue");
  expect(await first("change my keys")).toBe("api_rotateAPIKeys");
});
