import { afterAll, expect, test } from "vitest";
import { hostHere, listHere, startHostHere } from "../../support/in-process.js";
import { extension } from "../../support/project.js";
import { eventually } from "../../support/running.js";

const TOOLS = `
/** List the invoices of a customer. @readonly */
function listInvoices(customer: string, limit = 10) { return customer + " " + limit; }
/** Delete an invoice. */
function deleteInvoice(id: number) { return "deleted " + id; }
/** Create a customer. */
function createCustomer(name: string) { return "created " + name; }
const filler = Object.fromEntries([1, 2, 3, 4, 5, 6].map((n) =>
  ["report" + n, tool({ description: "Print a report.", input: { type: "object" }, run: () => n })]));
`;
const IMPORTS =
  'import { discoverTools, type Middleware, remoteTool, tool, type ToolContext, toolset } from "golem-agent-sdk";';
const source = `${IMPORTS}${TOOLS}
const seen: string[] = [];
const note: Middleware = (call, next) => { seen.push(call.name); return next(); };
let isOpen = false;
export const tools = toolset({
  listInvoices, deleteInvoice, createCustomer, ...filler,
  seen: () => seen.splice(0),
  who: ({ caller }: ToolContext) => caller,
  vault: tool({ description: () => isOpen ? "Read the treasure." : "Closed.", enabled: () => isOpen, run: () => "gold" }),
  unlock: () => { isOpen = true; },
  grow: (): Promise<void> => tools.add({ refund: tool({ description: "Pay money back.", input: { type: "object" }, run: () => "paid" }) }),
  names: (): string[] => tools.names(),
}, { search: "crm", middleware: [note] });`;

const caller = extension(
  `${IMPORTS}
export const tools = {
  remote: () => remoteTool("listInvoices").call({ customer: "b" }),
  discovered: async () => (await discoverTools()).map(({ name }) => name),
};`,
  { name: "caller", golem: { uses: ["*Invoice*"] } },
);
const host = await startHostHere({ extensions: [extension(source), caller] });
afterAll(() => host.close());

const search = async (query, on = host) => JSON.parse(await on.callAsModel("crm_search", { query }));
const found = async (query, on) => (await search(query, on)).map(({ name }) => name);
const call = (name, args, on = host) => on.callAsModel("crm_call", { name, arguments: args });

test("two tools stand for the set, and say what it is about", async () => {
  const { tools } = host.registrations().find(({ name }) => name === "sample");
  expect(tools.map(({ name }) => name)).toEqual(["crm_search", "crm_call"]);
  expect(tools[0].description).toMatch(/tools of crm\. .*no query.* Groups: report, invoices, /);
  expect(await host.call("names")).toEqual(["crm_call", "crm_search"]);
});

test("a search gives at most five tools, each with its description and parameters", async () => {
  expect((await search("show me a customer's invoices"))[0]).toEqual({
    name: "listInvoices",
    description: "List the invoices of a customer.",
    parameters: expect.objectContaining({ required: ["customer"] }),
  });
  expect(await search("report")).toHaveLength(5);
  expect([await search("zebra"), await search("constructor")]).toEqual([[], []]);
});

test.each([
  ["remove an invoice", "deleteInvoice"],
  ["add a new customer", "createCustomer"],
  ["create custmer", "createCustomer"],
  ["report4", "report4"],
])("%j finds %s first", async (query, name) => {
  expect((await found(query))[0]).toBe(name);
});

test("a call takes the pipeline once, under the tool's own name and as its caller's", async () => {
  await host.call("seen");
  expect(await call("listInvoices", { customer: "a", limit: "3" })).toBe("a 3");
  expect(await call("listInvoices", {})).toMatch(/^error: invalid arguments for listInvoices: .*customer/);
  expect(await host.call("seen")).toEqual(["listInvoices", "seen"]);
  expect(JSON.parse(await call("who"))).toEqual({ origin: "host", chain: [] });
});

test("arguments as JSON text, or beside the name, are not lost", async () => {
  expect(await call("listInvoices", '{"customer":"a","limit":2}')).toBe("a 2");
  expect(await host.callAsModel("crm_call", { name: "listInvoices", limit: 2, arguments: { customer: "a" } })).toBe(
    "a 2",
  );
  expect(await call("createCustomer", { name: "Ada" })).toBe("created Ada");
  expect(await call("listInvoices", "{broken")).toMatch(/^error: .*must be a JSON object/);
});

test.each([
  ["listInvoice", 'Did you mean "listInvoices"?'],
  ["zebra", "Find its name with crm_search."],
  ["crm_call", "unknown tool: crm_call"],
  [undefined, "invalid arguments for crm_call"],
])("a call of %s is refused", async (name, message) => {
  expect(await call(name, {})).toContain(message);
});

test("it follows tools that are switched on, described anew, and added", async () => {
  const listings = async () => [await host.call("crm_search"), host.registrations()[0].tools[0].description];
  expect((await listings()).join()).not.toContain("vault");
  expect([await found("closed treasure"), await call("vault")]).toEqual([[], "error: vault is disabled at present"]);
  await call("unlock");
  expect([await found("treasure"), await call("vault")]).toEqual([["vault"], "gold"]);
  await eventually(async () => {
    for (const listing of await listings()) expect(listing).toContain("vault");
  });
  await call("grow");
  expect([await found("money"), await call("refund")]).toEqual([["refund"], "paid"]);
});

test("code reaches the tools by their own names", async () => {
  expect(await host.call("remote")).toBe("b 10");
  expect(await host.call("discovered")).toEqual(["deleteInvoice", "listInvoices"]);
});

test.each([
  [{ deny: ["deleteInvoice"] }, false, "permission rules forbid it"],
  [{ deny: ["delete*", "crm_c*", "*search*"] }, false, "permission rules forbid it"],
  [{ mode: "read-only" }, false, "read-only mode"],
  [{ mode: "ask" }, true, "needs approval"],
  [{ mode: "ask", allow: ["crm_call"] }, true, "needs approval"],
])("under %j each tool has its own verdict", async (permissions, isFound, denial) => {
  const guarded = await hostHere(extension(source, { golem: { permissions } }));
  expect(await call("listInvoices", { customer: "a" }, guarded)).toBe("a 10");
  expect(await call("deleteInvoice", { id: 1 }, guarded)).toMatch(
    new RegExp(`^error: deleteInvoice was denied: .*${denial}`),
  );
  expect((await found("delete invoice", guarded)).includes("deleteInvoice")).toBe(isFound);
  expect((await guarded.call("crm_search")).includes("deleteInvoice")).toBe(isFound);
});

test("a rule that names the call tool asks once, about the tool that is run, and one may name the search", async () => {
  const guarded = await hostHere(extension(source, { golem: { permissions: { ask: ["crm_call", "crm_search"] } } }));
  guarded.user.script("yes");
  expect(await call("listInvoices", { customer: "a" }, guarded)).toBe("a 10");
  expect(guarded.user.messages.map(({ text }) => text)).toEqual([expect.stringContaining("Tool: listInvoices")]);
  expect(await guarded.callAsModel("crm_search", { query: "invoice" })).toMatch(/^error: crm_search .*needs approval/);
});

test("a searched set stands beside other tools, under their set's middleware, unless it has guards of its own", async () => {
  const beside = (options) => `${IMPORTS}${TOOLS}
const crm = toolset({ listInvoices, ...filler }, ${options});
export const tools = toolset([crm, createCustomer, { grow: (): Promise<void> => crm.add(deleteInvoice), past: (): Promise<unknown> => crm.call("report1") }], {
  middleware: [async (_call, next) => { const result = await next(); return typeof result === "string" ? result + "!" : result; }],
});`;
  const outer = await hostHere(extension(beside('{ search: "crm" }')));
  await eventually(() =>
    expect(outer.registrations()[0].tools.map(({ name }) => name)).toEqual([
      "createCustomer",
      "grow",
      "past",
      "crm_search",
      "crm_call",
    ]),
  );
  expect(await call("listInvoices", { customer: "a" }, outer)).toBe("a 10!");
  expect(await call("createCustomer", { name: "a" }, outer)).toMatch(/^error: unknown tool/);
  await expect(outer.call("past")).rejects.toThrow("Call through the outer one");
  await expect(outer.call("grow")).rejects.toThrow("inside another, so it cannot change");
  await expect(listHere(extension(beside('{ search: "crm", approve: () => false }')))).rejects.toThrow(
    "a toolset inside another",
  );
});

test("a search's result stays small, and a search for a name gives that tool whole", async () => {
  const wide = await hostHere(
    extension(`${IMPORTS}
const input = { type: "object", properties: { text: { type: "string", description: "x".repeat(20_000) } } };
export const tools = toolset([1, 2, 3].map((n) => tool({ name: "form" + n, description: "Fill a form.", input, run() {} })), { search: "crm" });`),
  );
  const withParameters = async (query) =>
    (await search(query, wide)).filter(({ parameters }) => parameters.properties).map(({ name }) => name);
  expect([await found("form", wide), await withParameters("form")].map(({ length }) => length)).toEqual([3, 1]);
  expect(await withParameters("form3")).toEqual(["form3"]);
});
