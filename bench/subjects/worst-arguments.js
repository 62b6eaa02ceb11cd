// The arguments that cost most to check. `make(size)` gives the value, and `fits` says whether it must be accepted.

const string = { type: "string" };
const self = { $ref: "#/$defs/node" };
const children = { type: "array", items: self };
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** Twenty chains of that depth, since one alone is too quick to time and a body may nest only 256 levels. */
const chains = (wrap, leaf) => (depth) => times(20, () => times(depth, () => 0).reduce(wrap, leaf()));
const recursive = (title, node, make) => ({ title, schema: children, $defs: { node }, size: 11, make, fits: true });
const taggedLast = (op) => ({ type: "object", properties: { of: children, op: { const: op } }, required: ["op"] });
const tagged = (leaf = {}) =>
  chains(
    (inner) => ({ of: [inner], op: "c" }),
    () => ({ ...leaf, op: "c" }),
  );
const nested = { properties: { of: children } };

const refused = (title, schema, make) => ({ title, schema: { ...string, ...schema }, size: 30_000, make, fits: false });
const repeated = (start, unit, end) => (size) => start + unit.repeat(size / unit.length) + end;

/** For each format, a text that nearly fits it. */
const NEAR_MISSES = {
  date: ["2030-01-", "1", ""],
  time: ["09:00:00.", "1", "x"],
  "date-time": ["2030-01-01T09:00:00.", "1", "t"],
  duration: ["P1Y", "1", "x"],
  uri: ["a://", "a:", " "],
  "uri-reference": ["//", "a:", " "],
  "uri-template": ["{", "a.a,", " "],
  url: ["https://", "a", ".example.net/My File.pdf"],
  email: ['"', "a\\a", "@"],
  hostname: ["", "a-a.", "-"],
  ipv4: ["", "1.", ""],
  ipv6: ["", "1:", "x"],
  regex: ["", "(?<a>a)", "("],
  uuid: ["", "a-", ""],
  "json-pointer": ["", "/~0a", "~"],
  "json-pointer-uri-fragment": ["#", "/%2fa", "~"],
  "relative-json-pointer": ["1", "/~0a", "~"],
};

export const WORST_ARGUMENTS = [
  recursive("recursive `oneOf`, tag last", { oneOf: ["a", "b", "c"].map(taggedLast) }, tagged()),
  recursive(
    "recursive `anyOf`, with a repair at the bottom",
    { anyOf: ["a", "b", "c"].map(taggedLast) },
    tagged({ stray: null }),
  ),
  recursive("`oneOf` beside `properties`", { ...nested, oneOf: ["a", "c"].map(taggedLast) }, tagged({ of: "[]" })),
  {
    ...recursive("`$ref` beside `properties`", {}, tagged()),
    $defs: { node: { ...nested, $ref: "#/$defs/base" }, base: taggedLast("c") },
  },
  recursive(
    "recursive `allOf`, `not`, `if`, `dependentSchemas`, `patternProperties`, `unevaluatedProperties`",
    {
      allOf: [nested, taggedLast("c")],
      not: taggedLast("a"),
      if: taggedLast("b"),
      else: nested,
      dependentSchemas: { of: nested },
      patternProperties: { "^of$": children },
      unevaluatedProperties: false,
    },
    tagged(),
  ),
  recursive(
    "recursive `contains`, `uniqueItems`, `unevaluatedItems`",
    { contains: self, minContains: 0, allOf: [{ items: self }], uniqueItems: true, unevaluatedItems: false },
    chains(
      (inner) => [inner, 1],
      () => [],
    ),
  ),
  {
    title: "`uniqueItems`",
    schema: { type: "array", uniqueItems: true },
    ...{ size: 5000, make: (size) => times(size, (id) => ({ id, tags: ["a"] })), fits: true },
  },
  {
    title: "repairs and empty unknown keys",
    schema: {
      type: "array",
      items: { anyOf: [{ type: "null" }, { type: "object", properties: { n: { type: "number" } } }] },
    },
    ...{ size: 2000, make: (size) => times(size, (n) => JSON.stringify({ n: `${n}`, [`key${n}`]: null })), fits: true },
  },
  {
    title: "unknown keys",
    schema: { type: "array", items: { type: "object", properties: { n: { type: "number" } } } },
    ...{ size: 2000, make: (size) => times(size, (n) => ({ n, [`key${n}`]: 1 })), fits: false },
  },
  {
    title: "wrong items",
    schema: { type: "array", items: { type: "object", required: ["a"] } },
    ...{ size: 5000, make: (size) => times(size, () => ({ b: 1 })), fits: false },
  },
  refused("an author's pattern, `^(a+)+$`", { pattern: "^(a+)+$" }, repeated("", "a", "b")),
  refused(
    "the pattern of a template literal type",
    { pattern: "^[\\s\\S]*/[\\s\\S]*/-?[0-9]+(?:\\.[0-9]+)?[\\s\\S]*\\.$" },
    repeated(".", "/1", "x"),
  ),
  refused("a pattern with a lookahead, up to its time limit", { pattern: "^(?=(a+)+$)" }, repeated("", "a", "b")),
  refused("a `bigint`", { pattern: "^-?[0-9]+$", "x-native": "bigint" }, repeated("", "9", "")),
  refused(
    "a `URL` whose host is not ASCII",
    { format: "uri", "x-native": "URL" },
    (size) => `http://${times(size, (index) => String.fromCodePoint(0x20000 + (index % 40_000))).join("")}`,
  ),
  {
    title: "every `format`",
    schema: { type: "array", prefixItems: Object.keys(NEAR_MISSES).map((format) => ({ not: { ...string, format } })) },
    ...{
      size: 30_000,
      make: (size) => Object.values(NEAR_MISSES).map((parts) => repeated(...parts)(size)),
      fits: true,
    },
  },
].map(({ schema, $defs = {}, ...rest }) => ({
  ...rest,
  input: { type: "object", properties: { value: schema }, required: ["value"], $defs },
}));
