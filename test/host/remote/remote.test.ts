import { text } from "node:stream/consumers";
import { afterAll, expect, test } from "vitest";
import { serve } from "../../support/fake-host.js";
import { startHostHere } from "../../support/in-process.js";
import { extension } from "../../support/project.js";
import { eventually } from "../../support/running.js";

const LIBRARY = `import { declareError, remoteTool, tool, type ToolContext } from "golem-agent-sdk";
const Lent = declareError<{ until: Date }>("lent");
let received = 0;
export const tools = {
  /** Find a book. */
  book: (title: string, copies = 1) => ({ title, copies, added: new Date(0), tags: new Set(["old"]), isbn: 9n }),
  borrow: tool({ errors: [Lent], run(): string { throw new Lent("it is lent", { until: new Date(5) }); } }),
  who: ({ caller }: ToolContext) => caller,
  count: (amount: number) => amount,
  received: () => received,
  private: () => ++received,
  pong: (): Promise<unknown> => remoteTool("ping").call(),
  callBack: (): Promise<unknown> => remoteTool("alone").call(),
  wait: ({ signal }: ToolContext) => new Promise(() => { console.log("waiting"); signal.onabort = () => console.log("gave up"); }),
};`;

const READER = `import { declareError, discoverTools, remoteTool, tool, type ToolContext } from "golem-agent-sdk";
const Lent = declareError<{ until: Date }>("lent");
const outcome = (call: Promise<unknown>) => call.catch((error) => ({ kind: error.kind, message: error.message, lent: Lent.match(error) }));
export const tools = {
  relay: (name: string, args: Record<string, unknown> = {}) => outcome(remoteTool("book").on(name).call(args)),
  discover: async () => (await discoverTools()).map(({ call, start, on, ...surface }) => surface),
  discovered: async (name: string, args: Record<string, unknown>) => outcome((await discoverTools()).find((one) => one.name === name)!.call(args)),
  ping: (): Promise<unknown> => remoteTool("pong").call(),
  alone: tool({ concurrencySafe: false, run: () => "came back" }),
  roundTrip: tool({ concurrencySafe: false, run: () => remoteTool("callBack").call() }),
};`;

const library = () => extension(LIBRARY, { name: "library", golem: { uses: ["ping", "alone"] } });
const uses = ["bo*", "who", "count", "pong", "callBack", "wait", "foreign"];
const reader = () => extension(READER, { name: "reader", golem: { uses } });

const host = await startHostHere({ extensions: [library(), reader()], limits: { restart: 200 } });
afterAll(() => host.close());

test("a result arrives as its typed value, with defaults applied", async () => {
  expect(await host.call("relay", { name: "book", args: { title: "Emma" } })).toEqual({
    ...{ title: "Emma", copies: 1 },
    ...{ added: new Date(0), tags: new Set(["old"]), isbn: 9n },
  });
});

test("a failure keeps its kind, name and payload", async () => {
  expect(await host.call("relay", { name: "borrow" })).toEqual({
    kind: "declared",
    message: "it is lent",
    lent: { until: new Date(5) },
  });
  expect(await host.call("relay", { name: "book" })).toMatchObject({ kind: "invalid_input" });
  expect(await host.call("relay", { name: "boook" })).toMatchObject({
    kind: "not_found",
    message: expect.stringMatching(/"book"/),
  });
});

test("a call with no grant is denied before it is sent", async () => {
  expect(await host.call("relay", { name: "private" })).toMatchObject({
    kind: "denied",
    message: expect.stringContaining('Add "private" to "golem.uses"'),
  });
  expect(await host.call("received")).toBe(0);
});

test("the caller is known across extensions, and an endless chain is stopped", async () => {
  expect(JSON.parse(await host.callAsModel("relay", { name: "who" }))).toEqual({
    origin: "host",
    chain: [{ extension: "reader", tool: "relay" }],
  });
  expect(await host.callAsModel("ping")).toMatch(/^error: stopped a chain of more than 16/);
});

test("a call that comes back through another extension does not wait for its own lock", async () => {
  expect(await host.call("roundTrip")).toBe("came back");
});

test("cancellation follows a chain of calls", async () => {
  const run = host.tool("relay").start({ name: "wait" });
  await eventually(() => expect(host.output()).toContain("waiting"));
  run.cancel();
  await expect(run.wait()).rejects.toMatchObject({ kind: "cancelled" });
  await eventually(() => expect(host.output()).toContain("gave up"));
});

test("discovery shows the granted tools, with schemas and declared errors", async () => {
  const found = await host.call("discover");
  expect(found.map(({ name }) => name)).toEqual("book borrow callBack count pong wait who".split(" "));
  expect(found[0]).toMatchObject({
    extension: "library",
    description: "Find a book.",
    input: { required: ["title"] },
    output: { properties: { copies: { type: "number" }, added: { format: "date-time" } } },
  });
  expect(found[1].errors).toMatchObject([{ name: "lent", payload: { required: ["until"] } }]);
});

test("another kind of extension gives text; discovered calls are validated first, and declared ones are not", async () => {
  const bodies = [];
  const callback_url = await serve(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(501).end("<html>");
    bodies.push(await text(request));
    response.end('{"result":"42"}');
  });
  const parameters = { type: "object", properties: { n: { type: "number" } }, required: ["n"] };
  await host.client.register({ name: "foreign", callback_url, tools: [{ name: "foreign", parameters }] });

  expect(await host.call("discovered", { name: "foreign", args: {} })).toMatchObject({ kind: "invalid_input" });
  expect(bodies).toEqual([]);
  expect(await host.call("discovered", { name: "foreign", args: { n: 1 } })).toBe("42");
  expect(await host.call("relay", { name: "foreign", args: { n: "x" } })).toBe("42");
  expect(bodies).toEqual(['{"n":1}', '{"n":"x"}']);
});
