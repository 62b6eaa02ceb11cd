import { expect, test } from "vitest";
import { hostHere } from "../../support/in-process.js";
import { connect } from "../../support/mcp-clients.js";
import { stdioHere } from "../../support/mcp-here.js";
import { arrival, onlyServers, script, variable } from "../../support/mcp-imports.js";

const RULE = "Read before you write.";
const server = (instructions, more = {}) => script("instructing-server.js", [instructions], more);
const carriers = (tools, text) => tools.filter(({ description }) => description.includes(text)).map(({ name }) => name);

test("a server's instructions are in one description, of a tool that the model is offered", async () => {
  const servers = {
    plain: server(`plain: ${RULE}`),
    guarded: server(`guarded: ${RULE}`),
    found: server(`found: ${RULE}`, { search: true }),
    blind: server(`blind: ${RULE}`, { search: true }),
  };
  const host = await hostHere(onlyServers(servers, { permissions: { deny: ["guarded_erase", "blind_search"] } }));
  for (const name of ["plain_read", "guarded_read", "found_call", "blind_call"]) await arrival(host, name);
  const { tools } = host.registrations()[0];
  expect(Object.keys(servers).map((name) => carriers(tools, `${name}: ${RULE}`))).toEqual([
    ["plain_erase"],
    ["guarded_read"],
    ["found_search"],
    ["blind_call"],
  ]);
  expect(tools.find(({ name }) => name === "plain_erase").description).toBe(
    `erases\n\nInstructions from MCP server "plain", for all its tools:\nplain: ${RULE}`,
  );
  expect(carriers(tools, "(A notebook)")).toEqual(["found_search"]);
  expect(await host.callAsModel("found_search", { query: "erase" })).not.toContain(RULE);
});

test("long instructions are cut, and a secret in them is hidden", async () => {
  const servers = { s: server(`Connected with ${variable("NOTES_KEY")}. ${"More. ".repeat(5000)}`) };
  const host = await hostHere(onlyServers(servers), { env: { NOTES_KEY: "k-51b7c09e22d4" } });
  await arrival(host, "s_erase");
  const { description } = host.registrations()[0].tools.find(({ name }) => name === "s_erase");
  expect(description).toMatch(/:\nConnected with \[secret\]\. .{3900,4000}…$/);
});

test("a client of `golem mcp` gets them too", async () => {
  const { client } = await connect(await stdioHere(onlyServers({ s: server(RULE) })));
  expect(carriers((await client.listTools()).tools, RULE)).toEqual(["s_erase"]);
});
