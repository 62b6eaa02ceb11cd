import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { answerOf, refusalOf, toolsHere } from "../../../support/compiling.js";
import { buildHere, hostHere } from "../../../support/in-process.js";
import { extension, withPackages } from "../../../support/project.js";
import { post } from "../../../support/running.js";
import { number, object, string } from "./shapes.js";

// Node's declarations would treble each compilation, so only the projects that use them have them.
const PACKAGES = ["golem-agent-sdk", "p-memoize", "p-limit", "lodash"];
const withTypes = (folder) => withPackages(folder, ["@types"]);

const PARTS = `/**
 * The price of an item.
 * @param sku Its code.
 */
export async function price(sku: string, quantity = 2) { return sku.length * quantity; }

export function withRetry<A extends unknown[], R>(fn: (...args: A) => Promise<R>) {
  /** Tries twice. */
  return (...args: A) => fn(...args).catch(() => fn(...args));
}
export function cast<F extends (...args: any[]) => unknown>(fn: F): F {
  return ((first: number, second: number) => fn(first, second)) as F;
}
export function castAll<All extends object>(all: All): All {
  return Object.fromEntries(Object.entries(all).map(([name, fn]) => [name, (a: any, b: any) => fn(a, b)])) as All;
}
export function keyed<F extends (...args: any[]) => unknown>(fn: F, _key: (sku: string) => string): F {
  const wrapped = (first: string, second?: number) => fn(first, second);
  return wrapped as F;
}
export const paired = <A, B, R>(fn: (a: A, b?: B) => R) => (left: A, right?: B) => fn(left, right);
export const curried = (_times: number) => <F>(fn: F): F => fn;
export const withToken = <A extends unknown[], R>(fn: (...args: A) => R) => (token: string, ...args: A) => fn(...args);

export interface Book { title: string }
export function crud<Row>() {
  const rows: Row[] = [];
  return {
    /** Add a row. */
    create: (row: Row) => rows.push(row),
    /** One row. */
    get(index: number) { return rows[index] as Row; },
  };
}`;

const CLASSES = `import { EventEmitter } from "node:events";
class Store extends EventEmitter {
  protected items: string[] = [];
  /** Count the items. */
  count() { return this.items.length; }
}
export class Cart extends Store {
  #added = 0;
  /** Add an item. */
  add(item: string, times = 1) { this.#added += times; this.items.push(item); return this.#added; }
  /** The last item. */
  last = () => this.items.at(-1);
  close() {}
  /** Private. */
  private tidy() {}
  /** Protected. */
  protected audit() {}
  /** Hidden. @internal */
  reset() {}
  /** Static. */
  static open() {}
  /** A getter. */
  get size() { return 0; }
  /** A field. */
  owner = "me";
}
export class Shelf<Row> {
  /** Put a row away. */
  put(row: Row) { return row; }
}`;

const PRICE = {
  description: "The price of an item.",
  parameters: object({ sku: { ...string, description: "Its code." }, quantity: { ...number, default: 2 } }, ["sku"]),
};

const project = (source, options = {}) =>
  withPackages(extension(source, { ...options, files: { "parts.ts": PARTS, ...options.files } }), PACKAGES);

describe("wrappers", () => {
  const WRAPPED = {
    retried: "withRetry(price)",
    memoized: "pMemoize(price)",
    lodash: "_.memoize(price)",
    limited: "limitFunction(price, { concurrency: 1 })",
    nested: "withRetry(pMemoize(withRetry(price)))",
    cast: "cast(price)",
    stacked: "withRetry(pMemoize(paired(price)))",
    keyed: "keyed(price, (sku) => sku)",
    ofMany: "castAll({ price }).price",
    paired: "paired(price)",
    curried: "curried(3)(withRetry(price))",
    bound: "price.bind(null)",
    constant: "kept",
    chosen: "process.pid ? withRetry(price) : pMemoize(price)",
    asserted: "((...args: any[]) => (price as any)(...args)) as typeof price",
    loose: "((a: any, b: any) => price(a, b)) as typeof price",
    option: "tool({ run: withRetry(price), timeout: 5000 })",
  };
  const source = `import { type Tools, tool } from "golem-agent-sdk";
import _ from "lodash";
import { limitFunction } from "p-limit";
import pMemoize from "p-memoize";
import { cast, castAll, curried, keyed, paired, price, withRetry } from "./parts.js";
const kept = withRetry(price);
export const tools: Tools = { ${Object.entries(WRAPPED).map(([name, code]) => `${name}: ${code}`)} };`;

  test.each(["from source", "built"])("each has the original's parameters, comment and default, %s", async (how) => {
    const folder = withTypes(project(source));
    if (how === "built") {
      await buildHere(folder);
      for (const file of ["index.ts", "parts.ts"]) rmSync(join(folder, file));
    }
    const host = await hostHere(folder);
    expect(host.registrations()[0].tools).toEqual(Object.keys(WRAPPED).map((name) => ({ name, ...PRICE })));
    for (const name of Object.keys(WRAPPED)) expect(await host.call(name, { sku: "abc" }), name).toBe(6);
  });

  test("the place that lists one may name and describe it, and a wrapper may add or bind a parameter", async () => {
    const tools = await toolsHere(
      project(`import { tool } from "golem-agent-sdk";
import { price, withRetry, withToken } from "./parts.js";
const quote = tool({ run: withRetry(price) });
/** A kept price. */
const cached = withRetry(price);
export const tools = [withRetry(price), cached, quote, {
  /** By the key. */
  keyed: withRetry(price),
  secured: withToken(price),
  pens: price.bind(null, "pen"),
  inline: withRetry(/** Written here. */ async ({ id, deep = true }: { id: string; deep?: boolean }) => id),
}];`),
    );
    expect(tools).toMatchObject({
      price: PRICE,
      quote: PRICE,
      cached: { ...PRICE, description: "A kept price." },
      keyed: { ...PRICE, description: "By the key." },
      secured: { description: PRICE.description, parameters: { required: ["token", "sku"] } },
      inline: { description: "Written here.", parameters: { properties: { id: string, deep: { default: true } } } },
    });
    expect(tools.pens.parameters).toEqual({ type: "object", properties: { quantity: { ...number, default: 2 } } });
  });

  test("a function that a factory makes keeps its own parameters, though the factory is given a function", async () => {
    const tools = await toolsHere(
      project(`import { price } from "./parts.js";
interface Finder { (text: string): unknown }
const finder = (_key: (text: string) => string): Finder => /** Find. */ (query = "all") => query;
const fixed = (fn: typeof price) => (count: number) => fn("pen", count);
const second = <F>(_first: F, other: F) => other;
const other = async (code: string) => code.length;
const setters = [(first: unknown) => first, (value: unknown) => value];
export const tools = { find: finder((word) => word), pens: fixed(price), other: second(price, other), set: setters[1] };`),
    );
    expect(tools.find).toMatchObject({
      description: "Find.",
      parameters: { properties: { query: { default: "all" } } },
    });
    expect(tools.set.parameters).toEqual(object({ value: {} }, ["value"]));
    expect(tools.other.parameters).toEqual(object({ code: string }, ["code"]));
    expect(tools.pens.parameters).toEqual(object({ count: number }, ["count"]));
  });

  test("the code that runs decides the values: its own defaults, its order, and which of several it is", async () => {
    const host = await hostHere(
      withTypes(
        project(`import _ from "lodash";
import { promisify } from "node:util";
/** Search. */
function search(q: string, limit = 10) { return [q, limit]; }
/** Search elsewhere. */
function backup(q: string, limit = 99) { return [q, limit]; }
const report = ({ q, limit = 10 }: { q: string; limit?: number }) => [q, limit];
const copy = (from: string, to: string) => ({ from, to });
/** Look up. */
const lookup = (key: string, done: (error: Error | null, value: string) => void) => done(null, key);
class Mailer { /** Send. */ send(q: string, limit = 10) { return [q, limit]; } }
class Careful extends Mailer { override send(q: string, limit = 50) { return [q, limit]; } }
const open = (): Mailer => new Careful();

const configured = (fn: typeof search): typeof search => (q: string, limit = 50) => fn(q, limit);
const preset = <O extends object, R>(fn: (o: O) => R, some: Partial<O>) => (o: O) => fn({ ...some, ...o });
const flip = <A, B, R>(fn: (a: A, b: B) => R) => (b: B, a: A) => fn(a, b);
const orElse = <A extends unknown[], R>(first: (...a: A) => R, other: (...a: A) => R) => (...a: A) => first(...a) ?? other(...a);
export const tools = {
  configured: configured(search),
  preset: preset(report, { limit: 50 }),
  mail: open(),
  flipped: flip(copy),
  either: orElse(search, backup),
  counted: _.flow(search, (found) => found.length),
  promised: promisify(lookup),
  moved: ((from: string, to = "here") => ({ from, to })).bind(null, "a"),
};`),
      ),
    );
    const tools = Object.fromEntries(host.registrations()[0].tools.map((tool) => [tool.name, tool]));
    for (const name of ["configured", "preset", "mail_send"])
      expect(await host.call(name, { q: "a" }), name).toEqual(["a", 50]);
    expect(tools.configured).toMatchObject({
      description: "Search.",
      parameters: { properties: { limit: { default: 50 } } },
    });
    expect(await host.call("flipped", { from: "a", to: "b" })).toEqual({ from: "a", to: "b" });
    expect(await host.call("moved", { to: "b" })).toEqual({ from: "a", to: "b" });
    expect(await host.call("either", { q: "a" })).toEqual(["a", 10]);
    for (const name of ["either", "counted"])
      expect(tools[name]).toEqual({ name, parameters: object({ q: string, limit: number }, ["q"]) });
    expect(tools.promised).toMatchObject({ description: "Look up.", parameters: { required: ["key"] } });
  });

  test.each([
    "export const tools = { f: withRetry(process.pid ? price : other) };",
    "const all = [price, other];\nexport const tools = { f: withRetry(all[1]) };",
    "const all: Record<string, typeof price> = { other };\nexport const tools = { f: withRetry(all.other) };",
    "let chosen = price;\nchosen = other;\nexport const tools = { f: withRetry(withRetry(chosen)) };",
    "export const tools = toolset();\nfor (const fn of [other, price]) await tools.add({ [fn.name]: withRetry(fn) });",
  ])("one whose original is chosen at run time is refused: %s", async (listing) => {
    const cwd = project(`import { toolset } from "golem-agent-sdk";
import { price, withRetry } from "./parts.js";
async function other(name: string, count = 9) { return count; }
${listing}`);
    expect(await refusalOf(cwd)).toContain("is decided at run time");
  });

  test.each([
    ["(fn: (...args: any[]) => any) => (...args: any[]) => fn(...args)", /does not say what its parameters are/],
    ["(fn: Function) => (input: unknown) => fn(input)", /does not say what its parameters are/],
    ["(fn: any) => (a: any, b: any) => fn(a, b)", /does not say what its parameters are/],
    ["(fn: Function) => function () { return fn(...arguments); }", /reads `arguments`/],
    ["(fn: any): any => fn.bind(null)", /neither its source nor its type can be traced/],
  ])("one that loses the types is refused: %s", async (wrapper, message) => {
    const cwd = project(
      `import { price } from "./parts.js";\nconst wrap = ${wrapper};\nexport const tools = { price: wrap(price) };`,
    );
    expect(await refusalOf(cwd)).toMatch(message);
  });
});

test("a generic factory gives tools of its type argument, however they are listed", async () => {
  const host = await hostHere(
    project(`import { toolset } from "golem-agent-sdk";
import { type Book, crud, price, withRetry } from "./parts.js";
const { create } = crud<{ size: number }>();
const pens = crud<{ ink: string }>();
const more = () => [withRetry(price)];
export const tools = toolset([{ book: crud<Book>(), spread: { ...crud<{ n: number }>() }, create, pen: pens.create }, ...more()]);
void tools.add({ late: crud<{ at: Date }>().create });`),
  );
  const fields = host
    .registrations()[0]
    .tools.map(({ name, parameters }) => [name, ...Object.keys(parameters.properties)]);
  expect(fields).toEqual([
    ["book_create", "title"],
    ["book_get", "index"],
    ["spread_create", "n"],
    ["spread_get", "index"],
    ["create", "size"],
    ["pen", "ink"],
    ["price", "sku", "quantity"],
    ["late", "at"],
  ]);
  expect(host.registrations()[0].tools[0].description).toBe("Add a row.");
  await host.call("book_create", { title: "Emma" });
  expect(await host.call("book_get", { index: 0 })).toEqual({ title: "Emma" });
});

test("an instance offers its public methods that have a comment, with itself as this", async () => {
  const host = await hostHere(
    withTypes(
      project(
        `import { Cart, Shelf } from "./classes.js";
import type { Book } from "./parts.js";
const cart = new Cart();
const narrow: Pick<Cart, "count"> = new Cart();
const open = async () => new Shelf<{ ink: string }>();
export const tools = { cart, narrow, books: new Shelf<Book>(), pens: await open(), put: cart.add.bind(cart) };`,
        { files: { "classes.ts": CLASSES } },
      ),
    ),
  );
  const tools = Object.fromEntries(host.registrations()[0].tools.map((tool) => [tool.name, tool]));
  expect(Object.keys(tools).sort()).toEqual([
    "books_put",
    "cart_add",
    "cart_count",
    "cart_last",
    "narrow_count",
    "pens_put",
    "put",
  ]);
  const add = {
    description: "Add an item.",
    parameters: object({ item: string, times: { ...number, default: 1 } }, ["item"]),
  };
  expect(tools).toMatchObject({
    cart_add: add,
    put: add,
    books_put: { parameters: { required: ["title"] } },
    pens_put: { parameters: { required: ["ink"] } },
  });
  expect([await host.call("cart_add", { item: "a" }), await host.call("put", { item: "b", times: 2 })]).toEqual([1, 3]);
  expect([await host.call("cart_count"), await host.call("cart_last")]).toEqual([2, "b"]);
});

test.each([
  ["index.ts", "export default { price: withRetry(price) };", "index.ts"],
  ["index.ts", 'export * as tools from "./all.js";', "index.ts:tools"],
  ["index.cts", "export = { tools: { price: withRetry(price) } };", "index.cts:tools"],
  ["index.cjs", "exports.tools = { price: withRetry(price) };", "index.cjs:tools"],
  ["index.cjs", "const tools = [withRetry(price)];\nmodule.exports = { tools };", "index.cjs:tools"],
])("the list is found in %s: %s", async (file, exporting, entrypoint) => {
  const names = "{ price, withRetry }";
  const importing = file.endsWith("js")
    ? `const ${names} = require("./parts.js");`
    : `import ${names} from "./parts.js";`;
  const all = 'import * as parts from "./parts.js";\nexport const price = parts.withRetry(parts.price);';
  const folder = project("", {
    golem: { tools: entrypoint },
    files: { "all.ts": all, [file]: `${importing}\n${exporting}` },
  });
  expect(await toolsHere(folder)).toMatchObject({ price: PRICE });
});

test("a function of an installed package is read from its declarations, and a built package keeps its wrappers", async () => {
  const library = project('import { price, withRetry } from "./parts.js";\nexport const tools = [withRetry(price)];', {
    name: "prices",
  });
  await buildHere(library);
  const app = extension(
    'import { tools as prices } from "prices/dist/index.js";\nimport { slug } from "slug";\nexport const tools = [prices, { slug }];',
    {
      files: {
        "node_modules/slug/package.json": { name: "slug", type: "module", main: "index.js" },
        "node_modules/slug/index.js": "export const slug = (t) => t.toLowerCase();",
        "node_modules/slug/index.d.ts": "/** Make a slug. */\nexport declare const slug: (text: string) => string;",
      },
    },
  );
  for (const entry of ["package.json", "dist"])
    cpSync(join(library, entry), join(app, "node_modules/prices", entry), { recursive: true });
  expect(await toolsHere(app)).toMatchObject({
    price: PRICE,
    slug: { description: "Make a slug.", parameters: object({ text: string }, ["text"]) },
  });
});

describe("our functions are known by their symbols", () => {
  test("under other names, so that a rule finds the tool", async () => {
    const folder = project(
      `import * as golem from "golem-agent-sdk";
import { declareError as fault, tool as defineTool } from "golem-agent-sdk";
const run = (id: string) => id;
const Late = fault<{ days: number }>("late");
/** Refund an order. */
const refund = defineTool({ run });
/** Cancel an order. */
const cancel = defineTool({ errors: [Late], run(id: string) {} });
const make = golem.tool;
/** Track an order. */
const track = make({ run: (id: string) => id });
const slow = (options: { run(id: string): void }) => golem.tool({ ...options, timeout: 9000 });
/** Hold an order. */
const hold = slow({ run(id: string) {} });
export const tools = golem.toolset([refund, cancel, track, hold, { payload: () => tools.surface()[0].errors }]);`,
      { golem: { permissions: { deny: ["refund"] } } },
    );
    const host = await hostHere(folder);
    expect(host.registrations()[0].tools.map(({ name, description }) => [name, description])).toEqual([
      ["cancel", "Cancel an order."],
      ["track", "Track an order."],
      ["hold", "Hold an order."],
      ["payload", undefined],
    ]);
    expect(await post(host, "/v1/tools/refund", { id: "1" })).toMatchObject({ status: 403 });
    expect(await host.call("payload")).toEqual([{ name: "late", payload: object({ days: number }, ["days"]) }]);
  });

  test("and an author's function of the same name is left alone", async () => {
    const cwd = extension(
      `import type { Integer } from "golem-agent-sdk";
const program = (options: object) => Object.keys(options);
/** Tonight's. */
const keys = program({ command: "play" });
export const tools = { keys: () => keys };`,
    );
    expect(await answerOf(cwd, "keys")).toBe('["command"]');
  });
});
