import { afterAll, describe, expect, test } from "vitest";
import { startHostHere } from "../../support/in-process.js";
import { extension } from "../../support/project.js";
import { eventually, post } from "../../support/running.js";

const host = await startHostHere({
  extensions: [
    extension(
      `import { declareError, tool, type ToolContext, ToolError, toolset } from "golem-agent-sdk";
const NoOrder = declareError<{ id: string; since: Date }>("no_order");
const notes: string[] = [];
const note = (text: string): undefined => void notes.push(text);
let attempts = 0;
const never = new Promise<never>(() => {});

const traced = tool({
  validate: (args) => note("validate") ?? args,
  backfill: ({ size }) => note("backfill") ?? { large: size > 10 },
  permission: ({ meta }) => note(\`permission \${meta.large}\`),
  concurrencySafe: () => note("lock") ?? true,
  format: (result) => note("format") ?? \`size \${result.size}\`,
  run: (args: { size: number }) => note(\`run \${JSON.stringify(args)}\`) ?? args,
});
const range = tool({
  validate({ from, to, label }) {
    if (from > to) throw new Error("from must not be after to");
    return { from, to, label: label.trim() };
  },
  run: (from: number, to: number, label = " none ") => \`\${label}:\${to - from}\`,
});
const open = tool({
  permission: ({ args }) => (args.path === "/etc" ? "deny" : undefined),
  run: ({ path }: { path: string; rewrite?: unknown }) => path,
});
const capped = tool({
  backfill: ({ amount }) => (amount > 100 ? { large: true } : {}),
  permission: ({ meta }) => (meta.large || !meta.capped ? "deny" : undefined),
  run: ({ amount }: { amount: number }) => amount,
});
const order = tool({
  errors: [NoOrder],
  run(id: string): string { throw new NoOrder(\`there is no order \${id}\`, { id, since: new Date(0) }); },
});
const scale = tool({ run: (value: number, factor = 2) => value * factor });

export const tools = toolset({
  traced, capped, range, open, order, scale,
  notes: () => notes.splice(0),
  predicate: tool({ validate: ({ n }) => n > 0, run: (n: number) => note("predicate ran") }),
  refused: () => note("refused ran"),
  replaced: () => "original",
  flaky() { if (++attempts % 3 !== 0) throw new Error("not yet"); return attempts; },
  rescued(): string { throw "a string"; },
  expected(): string { throw new ToolError("try a shorter text"); },
  deaf: tool({ timeout: 50, run: () => never }),
  polite: tool({
    timeout: 50,
    run: ({ signal }: ToolContext) => new Promise((_, reject) => signal.addEventListener("abort", () => reject(note(\`aborted \${signal.reason.kind}\`)))),
  }),
  stuckHook: tool({ timeout: 50, validate: () => never, run: () => "ran" }),
  hangs(context: ToolContext) {
    note("hanging");
    context.signal.addEventListener("abort", () => note(\`aborted \${context.signal.reason.kind}\`));
    return never;
  },
  who: ({ caller }: ToolContext) => caller,
  nested: async (): Promise<unknown> => [await scale.call({ value: 4 }), await tools.call("who")],
  endless: (): Promise<unknown> => tools.call("endless"),
  stock: { show: (id: number) => \`item \${id}\`, bins: { count: () => 3 } },
}, {
  middleware: [
    async (call, next) => {
      if (call.name !== "traced") return next(call);
      note(\`before \${call.meta.large}\`);
      return next(call).finally(() => note("after"));
    },
    async (call, next) => {
      if (call.name === "refused") throw new ToolError("not on Sundays", { kind: "denied" });
      if (call.name === "capped") return next({ ...call, args: { amount: 5 }, meta: { ...call.meta, capped: true } });
      if (call.name === "replaced") return \`\${await next(call)}, replaced\`;
      if (call.name === "flaky") return next(call).catch(() => next(call)).catch(() => next(call));
      if (call.name === "rescued") return next(call).catch((error) => [error instanceof ToolError, error.kind, error.message]);
      if (call.args.rewrite === "in place") call.args.path = "/etc";
      else if (call.args.rewrite) return next({ ...call, args: { path: call.args.rewrite } });
      return next(call);
    },
  ],
});`,
    ),
  ],
});
afterAll(() => host.close());

const call = (name, body = {}, options = {}) => post(host, `/v1/tools/${name}`, body, options);
const failure = (status, message) => ({ status, error: { message: expect.stringContaining(message) } });

test("the steps run in order, and run never sees what backfill found", async () => {
  expect(await call("traced", { size: "11" })).toMatchObject({ result: "size 11" });
  expect(await host.call("notes")).toEqual([
    ...["validate", "backfill", "before true", "permission true", "lock"],
    ...['run {"size":11}', "after", "format"],
  ]);
});

test("a typed caller gets the value, not the formatted text", async () => {
  expect(await host.call("traced", { size: 1 })).toEqual({ size: 1 });
  await host.call("notes");
});

test("validate normalises, and rejects a rule across arguments as a constraint", async () => {
  expect(await call("range", { from: 1, to: 3, label: " a " })).toMatchObject({ result: "a:2" });
  expect(await call("range", { from: 1, to: 3 })).toMatchObject({ result: "none:2" });
  expect(await call("range", { from: 3, to: 1 })).toMatchObject(failure(422, "from must not be after to"));
  await expect(host.call("range", { from: 3, to: 1 })).rejects.toMatchObject({ kind: "constraint" });
});

test("a validate that is written as a predicate lets nothing run", async () => {
  for (const n of [-1, 1]) {
    const { status, error } = await call("predicate", { n });
    expect([status, error.message]).toEqual([500, expect.stringContaining(`\`validate\` returned ${n > 0}`)]);
  }
  expect(await host.call("notes")).toEqual([]);
});

describe("middleware", () => {
  test("refuses, and the tool does not run", async () => {
    expect(await call("refused")).toMatchObject(failure(403, "not on Sundays"));
    expect(await host.call("notes")).toEqual([]);
  });

  test("replaces, retries, and sees any failure as a ToolError", async () => {
    expect(await host.call("replaced")).toBe("original, replaced");
    expect(await host.call("flaky")).toBe(3);
    expect(await host.call("rescued")).toEqual([true, "failed", "a string"]);
  });

  test("rewritten arguments are validated again", async () => {
    expect(await call("open", { path: "a", rewrite: "b" })).toMatchObject({ result: "b" });
    expect(await call("open", { path: "a", rewrite: { no: 1 } })).toMatchObject(failure(400, "path"));
  });

  test("after a rewrite, what backfill found is found again, and what middleware added stays", async () => {
    expect(await call("capped", { amount: 500 })).toMatchObject({ result: "5" });
  });

  test.each(["/etc", "in place"])("permission is decided on what will run (%s)", async (rewrite) => {
    expect(await call("open", { path: "a", rewrite })).toMatchObject(failure(403, "does not permit"));
    expect(await call("open", { path: "/etc", rewrite: "a" })).toMatchObject({ result: "a" });
  });
});

describe("errors", () => {
  test("a ToolError is no 500, and the host gets only its message", async () => {
    const { status, error } = await call("expected");
    expect([status, error]).toEqual([422, { message: "try a shorter text" }]);
    expect(host.output()).not.toContain("try a shorter text");
  });

  test("a declared error reaches a typed caller with its kind, name and payload", async () => {
    expect(await host.callAsModel("order", { id: "7" })).toBe("error: there is no order 7");
    await expect(host.call("order", { id: "7" })).rejects.toMatchObject({
      kind: "declared",
      name: "no_order",
      payload: { id: "7", since: new Date(0) },
    });
  });
});

describe("the signal", () => {
  test.each(["deaf", "stuckHook"])("%s is answered for at its time limit", async (name) => {
    expect(await call(name)).toMatchObject(failure(504, `${name} timed out after 0.05 s`));
  });

  test("aborts at the time limit", async () => {
    expect(await call("polite")).toMatchObject({ status: 504 });
    expect(await host.call("notes")).toEqual(["aborted timeout"]);
  });

  test("aborts when the host closes the connection", async () => {
    const stop = new AbortController();
    const calling = call("hangs", {}, { signal: stop.signal }).catch(() => {});
    await eventually(async () => expect(await host.call("notes")).toEqual(["hanging"]));
    stop.abort();
    await calling;
    await eventually(async () => expect(await host.call("notes")).toEqual(["aborted cancelled"]));
  });
});

test("a tool's call of another has defaults applied, and says on whose behalf it runs", async () => {
  expect(JSON.parse((await call("who")).result)).toEqual({ origin: "host", chain: [] });
  expect(JSON.parse((await call("nested")).result)).toEqual([
    8,
    { origin: "host", chain: [{ extension: "sample", tool: "nested" }] },
  ]);
});

test("an endless chain of calls is stopped", async () => {
  expect(await call("endless")).toMatchObject(failure(403, "more than 16 nested tool calls"));
});

test("groups give names", async () => {
  expect(await call("stock_show", { id: 7 })).toMatchObject({ result: "item 7" });
  expect(await call("stock_bins_count")).toMatchObject({ result: "3" });
});
