import { setImmediate as tick } from "node:timers/promises";
import fc from "fast-check";
import { tool, toolset } from "golem-agent-sdk";
import { afterAll, expect, test, vi } from "vitest";
import { startHostHere } from "../../support/in-process.js";
import { extension } from "../../support/project.js";
import { eventually, post } from "../../support/running.js";

const gates = new Map();
vi.stubGlobal("gates", gates);
const host = await startHostHere({
  limits: { lockGrace: 100 },
  extensions: [
    extension(`import { tool, toolset } from "golem-agent-sdk";
declare const gates: Map<string, () => void>;
const inner = tool({ concurrencySafe: false, run: () => "inner" });
export const tools = toolset({
  inner,
  outer: tool({ concurrencySafe: false, run: async () => \`outer \${await inner.call()}\` }),
  stubborn: tool({ concurrencySafe: false, timeout: 50, run: () => new Promise(() => {}) }),
  hold: tool({
    concurrencySafe: ({ id }) => (console.log(\`queued \${id}\`), id.startsWith("safe")),
    async run(id: string) {
      console.log(\`started \${id}\`);
      await new Promise<void>((open) => gates.set(id, open));
    },
  }),
});`),
  ],
});
afterAll(async () => {
  await host.close();
  vi.unstubAllGlobals();
});

test("safe calls run side by side, an unsafe one alone and in its turn, and a cancelled one leaves", async () => {
  const openGates = () => {
    for (const open of gates.values()) open();
  };
  const started = () => [...host.output().matchAll(/started (\S+)/g)].map(([, id]) => id);
  const leaving = new AbortController();
  const calls = [];
  for (const id of ["safe1", "safe2", "alone", "leaver", "safe3"]) {
    const signal = id === "leaver" ? leaving.signal : undefined;
    calls.push(post(host, "/v1/tools/hold", { id }, { signal }).catch(() => ({ status: "closed" })));
    await eventually(() => expect(host.output()).toContain(`queued ${id}`));
  }
  expect(started()).toEqual(["safe1", "safe2"]);
  leaving.abort();
  await eventually(() => expect(host.output()).toContain("cancelled"));
  for (const next of [["alone"], ["alone", "safe3"]]) {
    openGates();
    await eventually(() => expect(started()).toEqual(["safe1", "safe2", ...next]));
  }
  openGates();
  expect((await Promise.all(calls)).map(({ status }) => status)).toEqual([200, 200, 200, "closed", 200]);
});

test("a tool that holds the lock can call another that needs it", async () => {
  expect(await host.callAsModel("outer")).toBe("outer inner");
});

test("a tool that outlives its time limit loses the lock, with a warning", async () => {
  expect(await host.callAsModel("stubborn")).toMatch(/timed out/);
  expect(await host.callAsModel("inner")).toBe("inner");
  await eventually(() => expect(host.output()).toContain("stubborn ignores context.signal"));
});

const ticks = fc.nat(4);
const wait = async (count) => {
  for (let done = 0; done < count; done++) await tick();
};

test("in any mix of calls, an unsafe one overlaps nothing and is overtaken by nothing", async () => {
  const call = fc.record({ safe: fc.boolean(), length: ticks, gap: ticks, cancelAfter: fc.option(ticks, { freq: 2 }) });
  const property = fc.asyncProperty(fc.array(call, { maxLength: 12 }), async (calls) => {
    const running = new Set();
    const started = [];
    const overlaps = [];
    const work = tool({
      input: { type: "object", properties: { index: { type: "integer" } } },
      concurrencySafe: ({ index }) => calls[index].safe,
      async run({ index }) {
        started.push(index);
        running.add(index);
        if (running.size > 1) overlaps.push(...running);
        await wait(calls[index].length);
        running.delete(index);
      },
    });
    const tools = toolset({ work });
    const outcomes = [];
    for (const [index, { gap, cancelAfter }] of calls.entries()) {
      const stop = new AbortController();
      outcomes.push(tools.call("work", { index }, { signal: stop.signal }).catch((error) => error.kind));
      if (cancelAfter !== null) void wait(cancelAfter).then(() => stop.abort());
      await wait(gap);
    }
    for (const [index, outcome] of (await Promise.all(outcomes)).entries()) {
      expect(calls[index].cancelAfter === null ? [undefined] : [undefined, "cancelled"]).toContain(outcome);
    }
    expect(overlaps.filter((index) => !calls[index].safe)).toEqual([]);
    expect(started).toEqual(started.toSorted((a, b) => a - b));
  });
  await fc.assert(property, { seed: 7, numRuns: 300 });
});

test("any tree of nested calls finishes, and unsafe calls of different trees never work at once", async () => {
  const { tree } = fc.letrec((tie) => ({
    tree: fc.record({
      safe: fc.boolean(),
      length: ticks,
      children: fc.oneof({ maxDepth: 3 }, fc.constant([]), fc.array(tie("tree"), { maxLength: 2 })),
    }),
  }));
  const size = ({ children }) => children.reduce((sum, child) => sum + size(child), 1);
  const property = fc.asyncProperty(fc.array(tree, { maxLength: 5 }), async (trees) => {
    const unsafeRoots = [];
    const work = tool({
      input: { type: "object", additionalProperties: true },
      concurrencySafe: ({ safe }) => safe,
      async run({ root, safe, length, children }) {
        if (!safe && unsafeRoots.push(root) > 1) expect(new Set(unsafeRoots).size).toBe(1);
        await wait(length);
        const counts = await Promise.all(children.map((child) => work.call({ ...child, root })));
        if (!safe) unsafeRoots.pop();
        return counts.reduce((sum, count) => sum + count, 1);
      },
    });
    toolset({ work });
    expect(await Promise.all(trees.map((one, root) => work.call({ ...one, root })))).toEqual(trees.map(size));
  });
  await fc.assert(property, { seed: 11, numRuns: 400 });
});
