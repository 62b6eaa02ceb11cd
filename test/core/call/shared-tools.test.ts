import { ToolError, tool, toolset } from "golem-agent-sdk";
import { expect, test } from "vitest";
import { hostHere } from "../../support/in-process.js";
import { extension } from "../../support/project.js";

const made = (options) => tool({ name: "pay", input: { type: "object" }, run: () => "paid", ...options });

test("a tool in two sets takes the middleware of both when it is called by itself, and of one through a set", async () => {
  const seen = [];
  const noting = (set) => (call, next) => {
    seen.push(`${set}:${call.name}`);
    return next(call);
  };
  const pay = made({ name: undefined });
  const first = toolset({ pay }, { middleware: [noting("first")] });
  toolset({ settle: pay }, { middleware: [noting("second")] });

  expect([await pay.call({}), await first.call("pay", {})]).toEqual(["paid", "paid"]);
  expect(seen).toEqual(["first:pay", "second:settle", "first:pay"]);
});

test.for([
  [true, false],
  [false, true],
])("a tool in two sets needs the approvers of both: %s, %s", async (answers) => {
  const pay = made({ permission: "ask" });
  for (const answer of answers) toolset([pay], { approve: () => answer });
  await expect(pay.call({})).rejects.toMatchObject({ kind: "denied" });
});

test("a tool in two sets runs alone in both", async () => {
  const order = [];
  const noting = (name) => async () => {
    order.push(`${name} begins`);
    await new Promise(setImmediate);
    order.push(`${name} ends`);
  };
  const pay = made({ concurrencySafe: false, run: noting("pay") });
  const [first] = ["a", "b"].map((name) => toolset([pay, made({ name, run: noting(name) })]));
  await Promise.all([first.call("a", {}), pay.call({})]);
  expect(order).toEqual(["a begins", "a ends", "pay begins", "pay ends"]);
});

test("a copy of the context has all that its type says", async () => {
  const run = (_args, context) => [{ ...context }, Object.assign({}, context), context];
  const [spread, assigned, context] = await made({ run }).call({});
  expect(context.signal).toBeInstanceOf(AbortSignal);
  for (const copy of [spread, assigned]) {
    expect(copy.signal).toBe(context.signal);
    expect(copy.caller).toEqual(context.caller);
    expect(Object.keys(copy)).toEqual(expect.arrayContaining(["signal", "caller", "client"]));
  }
});

test("a ToolError names the tool that failed, in a direct call and through the host", async () => {
  const inner = made({ name: "inner", run: () => Promise.reject(new ToolError("no")) });
  await expect(inner.call({})).rejects.toMatchObject({ tool: "inner" });
  await expect(made({ run: () => inner.call({}) }).call({})).rejects.toMatchObject({ tool: "inner" });

  const host = await hostHere(extension("export const tools = { half: (n: number) => n / 2 };"));
  await expect(host.call("half", {})).rejects.toMatchObject({ kind: "invalid_input", tool: "half" });
  await expect(host.call("whole")).rejects.toMatchObject({ kind: "not_found", tool: "whole" });
});
