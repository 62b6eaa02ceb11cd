import { expect, test } from "vitest";
import { refusalOf } from "../../../support/compiling.js";
import { extension, write } from "../../../support/project.js";

// Each case is an edit of one project, which the compiler takes in faster than a new project.
const folder = extension("");

test.each([
  ["function f(...names: string[]) {}", /index\.ts:2: tool "f": parameter "names" is a rest parameter.*Take an array/],
  ["function* f(a: string) {}", /index\.ts:2: tool "f": it is a generator.*Return an array/],
  ["function f(done: () => void) {}", /index\.ts:2: tool "f": parameter "done" is a function.*plain data/],
  ["function f(a: string, o: { deep: { cb: () => void } }) {}", /parameter "o" at deep\.cb is a function/],
  ["function f(key: symbol) {}", /index\.ts:2: tool "f": parameter "key" is a symbol.*Use a string/],
  ["function f(pattern: RegExp) {}", /parameter "pattern" is an object with methods/],
  ["function f(a: Missing) {}", /parameter "a" has a type that cannot be found/],
  ["function f(a: string, [b]: number[]) {}", /parameter "#2" is destructured/],
  ["function f(a: string, { b }: Record<string, number>) {}", /parameter "#2" is destructured/],
  ["function f(a: string, { a: b }: { a: number }) {}", /parameter "#2" gives a second argument named "a"/],
  ["function f(signal: AbortSignal) {}", /parameter "signal".*Take a ToolContext/],
  ["/** @param n @minimum few */ function f(n: number) {}", /parameter "n" has a tag that cannot be enforced/],
  ["class S { add(a: string) {} } const f = new S().add;", /tools\[0\]: tool "add": .*an instance's method/],
  ["class S {} const f = new S();", /tools\[0\] is an instance of S, not a tool/],
  ["const f = tool({ name: 'f', input: { a: { '~standard': {} } }, run() {} });", /Wrap it, as in z\.object/],
  [
    "type E<T> = { next: E<T[]> }; function f(e: E<1>) {}",
    /parameter "e".* too large or never ends: the most is 20000 parts and 64 levels/,
  ],
  ["function f(o: { /** @minimum many */ n: number }) {}", /parameter "o" at n has a tag that cannot be enforced/],
  [
    "function f(a: string): void; function f(a: number): void; function f(a: unknown) {}",
    /index\.ts:2: tool "f": it has overloads/,
  ],
  [
    "const make = <T,>() => function g(a: T) {}; const [f] = [1].map((): any => make<string>());",
    /parameter "a" has a type that the function which makes/,
  ],
  ["const f = [Math.abs].map((g) => g.bind(null));", /tool "bound abs": neither its source nor its type/],
  ["class S { close() {} } const f = new S();", /instance of S, not a tool. Put a JSDoc comment on each public method/],
  ["const f = new Map();", /tools\[0\] is an instance of Map, not a tool/],
  ["const f = new Function('a', 'return a');", /nor its type can be traced.*tool\(\{ input, run \}\)/],
  ["function shell() {} const f = shell;", /index\.ts:2: tool "shell": the name "shell" is reserved/],
  ["function g() {} const f = [g, g];", /two tools are named "g": g at index\.ts:2/],
  ["const f = { a: { b() {} }, a_b() {} };", /two tools are named "a_b": a\.b at index\.ts:2 and a_b/],
  ["function $price() {} const f = $price;", /model APIs refuse the name "\$price"/],
  [`const f = { ${"a".repeat(64)}() {} };`, /at most 63/],
  ["const f = [() => 1];", /index\.ts:2: a tool: it has no name/],
  ["const f = [42];", /tools\[0\]\[0\] is 42, not a tool/],
  [
    "const f = tool({ name: 'f', permision: 'deny', run() {} } as any);",
    /unknown key "permision"\. Did you mean "permission"\?/,
  ],
  ["const f = tool({ name: 'f', input: { type: 'string' }, run() {} });", /`input` must describe an object/],
])("refuses at the start: %s", async (source, message) => {
  write(folder, { "index.ts": `import { tool } from "golem-agent-sdk";\n${source}\nexport const tools = [f];` });
  expect(await refusalOf(folder)).toMatch(message);
});
