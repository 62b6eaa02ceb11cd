import fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { startHostHere } from "../../support/in-process.js";
import { extension } from "../../support/project.js";
import { eventually, post } from "../../support/running.js";

const MIB = 1024 * 1024;
const SEEDED = { seed: 20, numRuns: 150 };

const host = await startHostHere({
  env: { API_KEY: "s3cret/va lue" },
  extensions: [
    extension(
      `import { tool } from "golem-agent-sdk";
let runs = 0;
type Expr = { op: "and"; of: Expr[] } | { op: "or"; of: Expr[] } | { of: Expr[]; not?: boolean } | string;
const cycle: Record<string, unknown> = { name: "loop" };
cycle.self = cycle;
const shared = { a: 1 };
const VALUES = {
  text: "plain", empty: "", zero: 0, no: false, nil: null, nothing: undefined, date: new Date(0), big: 10n ** 20n, cycle,
  nested: { big: 5n, set: new Set([1]), map: new Map([["k", new Set([2n])]]), twice: [shared, shared] },
};
export const tools = {
  idle: (n = 1) => n,
  brew: (cups: number, iced: boolean) => [cups, iced],
  ship: (to: string, box: { kg: number }) => box,
  note: (code: string, body: string) => [code, body],
  either: (value: number | string, list?: string | string[]) => [value, list],
  find: (q: string, max = 10, owner?: string | null) => ({ q, max, owner }),
  greet: (who: { name: string }) => who,
  strict(size: "s" | "m", count: number, tag: string) { runs++; },
  runs: () => runs,
  keys: (pairs: Record<string, unknown>, constructor?: string) => [Object.keys(pairs), typeof constructor, ({} as any).polluted],
  solve: (expr: Expr) => "solved",
  mixed: (a: string, b?: number | null, c?: { d: boolean[]; e?: "x" | "y" } | string[], f?: Record<string, number | string>, g?: unknown) => ({ a, b, c, f, g }),
  value: async (which: keyof typeof VALUES) => VALUES[which],
  repeat: tool({ maxResult: Infinity, run(text: string, times: number, fail = false) { if (fail) throw new Error(text.repeat(times)); return text.repeat(times); } }),
  fail(how: string) {
    if (how === "cause") throw new Error("outer", { cause: new Error("inner") });
    if (how === "secret") throw new Error(\`\${process.env.API_KEY} \${encodeURIComponent(process.env.API_KEY!)} \${process.env.GOLEM_TOKEN}\`);
    if (how === "getter") return { get broken() { throw new Error("cannot read"); } };
    throw ({ text: "just text", object: { code: 7 }, nil: null } as any)[how];
  },
};`,
      { golem: { env: { API_KEY: { description: "Key.", secret: true } } } },
    ),
  ],
});
afterAll(() => host.close());

const call = (name, body) => post(host, `/v1/tools/${name}`, body);

describe("arguments", () => {
  test.each([
    ["idle", "", "1"],
    ["idle", "null", "1"],
    ["idle", "{}", "1"],
    ["brew", '{"cups":"3","iced":"false"}', "[3,false]"],
    ["ship", '{"to":"a","box":"{\\"kg\\":2}"}', '{"kg":2}'],
    ["note", '{"code":"4100","body":"[1,2]"}', '["4100","[1,2]"]'],
    ["either", '{"value":"7","list":"[\\"a\\"]"}', '["7","[\\"a\\"]"]'],
    ["find", '{"q":"a","max":null,"owner":null}', '{"q":"a","max":10,"owner":null}'],
    ["greet", '{"name":"x","ref":""}', '{"name":"x"}'],
    ["keys", '{"pairs":{"__proto__":{"polluted":1}}}', '[["__proto__"],"undefined",null]'],
  ])("%s %s", async (name, body, result) => {
    expect(await call(name, body)).toMatchObject({ status: 200, result });
  });

  test.each([
    ["brew", '{"cups":"","iced":true}', 'cups needs a number, got ""'],
    ["brew", '{"cups":"3x","iced":true}', 'cups needs a number, got "3x"'],
    ["brew", '{"cups":1e999,"iced":1}', "cups needs a number, got Infinity; iced needs true or false, got 1"],
    ["brew", '{"cups":"9007199254740993","iced":true}', "cups needs a number"],
    ["ship", JSON.stringify({ to: "a", box: JSON.stringify('{"kg":2}') }), "box needs an object with kg"],
    ["ship", '{"to":"a","box":"{\\"kg\\":true}"}', "box.kg needs a number, got true"],
    ["greet", '{"nmae":"x"}', 'nmae is not an argument. Did you mean "name"?; name is missing and needs a string'],
    ["greet", '{"name":"x","ref":"r1"}', "ref is not an argument. The arguments here are name"],
    ["greet", '{"name":"x","__proto__":{"polluted":1}}', "__proto__ is not an argument"],
    ["greet", "[1]", "they must be a JSON object, got [1]"],
    ["greet", "{", "invalid json"],
  ])("%s refuses %s", async (name, body, message) => {
    const { status, error } = await call(name, body);
    expect(error).toEqual({ message: expect.stringContaining(message) });
    expect(status).toBe(400);
  });

  test("one message names every wrong argument, and the function does not run", async () => {
    expect((await call("strict", { size: "xl", count: [] })).error.message).toBe(
      'invalid arguments for strict: size needs one of "s", "m", got "xl"; count needs a number, got []; tag is missing and needs a string',
    );
    expect((await call("runs", {})).result).toBe("0");
  });

  test.each(["toString", "__proto__", "constructor", "", "idle/more"])("/v1/tools/%s is not found", async (name) => {
    expect((await call(name, {})).status).toBe(404);
  });

  test("a deep value in an ambiguous recursive union is judged, not tried for ever", async () => {
    const nest = (leaf) => Array.from({ length: 100 }).reduce((inner) => ({ op: "or", of: [inner] }), leaf);
    expect((await call("solve", { expr: nest("x") })).result).toBe("solved");
    expect((await call("solve", { expr: nest(1) })).status).toBe(400);
  });

  test("any JSON gives a result or a clear 400", async () => {
    const keyed = fc.dictionary(fc.constantFrom("a", "b", "c", "f", "g", "expr", "__proto__"), fc.jsonValue());
    const property = fc.asyncProperty(
      fc.constantFrom("mixed", "solve", "idle"),
      fc.oneof(fc.jsonValue(), keyed),
      async (name, args) => {
        const { status, result, error } = await call(name, JSON.stringify(args));
        if (status === 200) expect(result).toBeTypeOf("string");
        else
          expect([status, error.message]).toEqual([
            400,
            expect.stringMatching(/^invalid arguments for \w+: .*(needs|must be|is not an argument)/s),
          ]);
      },
    );
    await fc.assert(property, SEEDED);
  });

  test("a value that fits is never altered", async () => {
    const text = fc.oneof(fc.string(), fc.json());
    const finite = fc.double({ noNaN: true, noDefaultInfinity: true });
    const inner = fc.record({ d: fc.array(fc.boolean()), e: fc.constantFrom("x", "y") }, { requiredKeys: ["d"] });
    const fields = {
      a: text,
      b: fc.option(finite),
      c: fc.oneof(inner, fc.array(text)),
      f: fc.dictionary(text, fc.oneof(text, finite)),
      g: fc.jsonValue(),
    };
    const property = fc.asyncProperty(fc.record(fields, { requiredKeys: ["a"] }), async (args) => {
      expect((await call("mixed", args)).result).toBe(JSON.stringify(args));
    });
    await fc.assert(property, SEEDED);
  });
});

describe("results", () => {
  test.each([
    ["text", "plain"],
    ["zero", "0"],
    ["no", "false"],
    ["nil", "null"],
    ["nothing", "ok"],
    ["empty", "ok"],
    ["date", "1970-01-01T00:00:00.000Z"],
    ["big", "100000000000000000000"],
    ["cycle", '{"name":"loop","self":"[Circular]"}'],
    ["nested", '{"big":"5","set":[1],"map":{"k":["2"]},"twice":[{"a":1},{"a":1}]}'],
  ])("%s", async (which, result) => {
    expect((await call("value", { which })).result).toBe(result);
  });

  test.each([
    ["cause", "outer: inner"],
    ["text", "just text"],
    ["object", "{ code: 7 }"],
    ["nil", "null"],
    ["getter", "cannot read"],
    ["secret", "[secret] [secret] [secret]"],
  ])("throwing %s is a 500 with its message", async (how, message) => {
    expect(await call("fail", { how })).toMatchObject({ status: 500, error: { message } });
  });

  test("the stack goes to standard error, points at the source, and holds no secret", async () => {
    await call("fail", { how: "secret" });
    await eventually(() => expect(host.output()).toMatch(/Error: \[secret\].*\n\s+at .*index\.ts:28:/));
    expect(host.output()).not.toMatch(new RegExp(`s3cret|${host.token}`));
  });

  test("any text is answered with valid JSON within 1 MiB, whole or cut at a character", async () => {
    const unit = fc.array(fc.constantFrom("a", '"', "\\", "\u0001", "é", "語", "😀", "\n"), {
      minLength: 1,
      maxLength: 4,
    });
    const property = fc.asyncProperty(unit, fc.integer({ min: 100_000, max: 1_200_000 }), async (characters, times) => {
      const full = characters.join("").repeat(times);
      const { result, bytes } = await call("repeat", { text: characters.join(""), times });
      expect(bytes).toBeLessThanOrEqual(MIB);
      if (result === full) return;
      const note = `\n[truncated: the full text is ${Buffer.byteLength(full)} bytes]`;
      expect([result.endsWith(note), full.startsWith(result.slice(0, -note.length)), result.isWellFormed()]).toEqual([
        true,
        true,
        true,
      ]);
      expect(bytes).toBeGreaterThan(MIB - 200);
    });
    await fc.assert(property, { ...SEEDED, numRuns: 20 });
  });

  test("an error message is cut too", async () => {
    const { status, bytes, error } = await call("repeat", { text: "語", times: 400_000, fail: true });
    expect([status, bytes <= MIB, error.message.slice(-30)]).toEqual([500, true, "he full text is 1200000 bytes]"]);
  });
});
