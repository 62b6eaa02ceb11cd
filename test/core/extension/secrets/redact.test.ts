import { PassThrough } from "node:stream";
import { inspect } from "node:util";
import fc from "fast-check";
import { expect, test } from "vitest";
import { isSecretName, isSecretVariable } from "../../../../src/core/environment/settings.js";
import { Secrets } from "../../../../src/core/extension/secrets/secrets.js";
import { redactWrites } from "../../../../src/core/extension/secrets/streams.js";

function secretsOf(environment, declared = { S: { secret: true } }) {
  const secrets = new Secrets();
  secrets.addEnvironment(environment, declared);
  return secrets;
}

const base64 = (text) => Buffer.from(text).toString("base64");
const SPELLINGS = [
  (text) => JSON.stringify(text),
  (text) => inspect(text),
  (text) => encodeURIComponent(text),
  (text) => text.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`),
  (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll('"', "&#34;"),
];

test("a secret is hidden under any two layers of escapes, and the text around it stays", () => {
  const middle = fc.string({ unit: fc.constantFrom(..."a1 n\\\"'%25&<+/\n\té😀"), maxLength: 12 });
  const spelling = fc.constantFrom(...SPELLINGS);
  fc.assert(
    fc.property(middle, spelling, spelling, (inner, first, second) => {
      const S = `HEAD1${inner}TAIL2`;
      const shown = secretsOf({ S }).redactData(`before ${second(first(S))} after`);
      expect(shown).toMatch(/^before .*\[secret\].* after$/s);
      expect(shown).not.toMatch(/HEAD1|TAIL2/);
    }),
    { seed: 28, numRuns: 1000 },
  );
});

const LONG = "0123456789abcdef".repeat(6);
const ACCOUNT = JSON.stringify({
  ...{ type: "service_account", project_id: "shop-4711", client_email: "bot@shop.example" },
  ...{ private_key: "-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0B\n-----END KEY-----", other: { seed: "x7Gh20-k" } },
});

test.each([
  [{ S: "hunter2!" }, `${base64("hunter2!")} Basic ${base64("ada:hunter2!")}`, "[secret] Basic [secret]"],
  [{ S: LONG }, base64(LONG).replace(/.{76}/g, "$&\n"), "[secret]"],
  [{ S: "two words1" }, "?q=two+words1&page=2", "?q=[secret]&page=2"],
  [{ DB: "redis://ada:p%40ssw0rd@db" }, `p@ssw0rd ${base64("ada:p@ssw0rd")}`, "[secret] [secret]"],
  [{ DB: "https://db/x?user=ada&password=s3cr3t-pw" }, "ada, s3cr3t-pw", "ada, [secret]"],
  [{ DB: "Server=db;User Id=ada;Pwd=s3cr3t-pw;" }, "db, s3cr3t-pw", "db, [secret]"],
  [
    { S: ACCOUNT },
    "MIIEvQIBADANBgkqhkiG9w0B x7Gh20-k shop-4711 service_account",
    "[secret] [secret] shop-4711 service_account",
  ],
  [{ S: "https://hooks.example/T01/Xk29fJq81LmZ0pQw7" }, "T01 Xk29fJq81LmZ0pQw7", "T01 [secret]"],
  [{ S: "Bearer abc-123" }, "abc-123", "[secret]"],
  [{ S: "123456" }, "123456 and 91234567", "[secret] and 91234567"],
  [{ S: "sk-live-0123456789" }, '{"a":"key sk-live-012…"}', '{"a":"key [secret]…"}'],
  [{ S: "sk-live-0123456789" }, "sk-live-01\n[truncated: 9 bytes]", "[secret]\n[truncated: 9 bytes]"],
  [{ S: "sk-live-0123456789" }, "keys begin with sk-live-, and so on…", "keys begin with sk-live-, and so on…"],
  [
    { HOST_API_KEY: "undeclared1", USE_KEY: "1", SORT_KEY: "created_at" },
    "undeclared1 1 created_at",
    "[secret] 1 created_at",
  ],
])("with %j, data %j is shown as %j", (environment, text, shown) => {
  expect(secretsOf(environment).redactData(text)).toBe(shown);
});

test("a plain word is hidden in a log, and in data only where it is a credential", () => {
  const secrets = secretsOf({ S: "postgres" });
  const text = 'postgres_query on postgres, x://a:postgres@db, "password": "postgres"';
  expect(secrets.redact(text)).toBe('postgres_query on [secret], x://a:[secret]@db, "password": "[secret]"');
  expect(secrets.redactData(text)).toBe('postgres_query on postgres, x://a:[secret]@db, "password": "[secret]"');
  expect(secretsOf({ S: "secret" }).redact("[secret] secret")).toBe("[secret] [secret]");
});

test("a setting that is declared not to be secret is shown, and one that nobody declared is judged by its looks", () => {
  const secrets = secretsOf({ PUBLISHABLE_KEY: "pk4f9a8b7c6d5e4f3a" }, { PUBLISHABLE_KEY: { secret: false } });
  secrets.addRequest("https://api.example/pk4f9a8b7c6d5e4f3a");
  secrets.addUndeclared("TZ", "Europe/Lisbon");
  secrets.addUndeclared("STRIPE", "sk_live_4f9a8b7c6d5e4f3a");
  const text = "pk4f9a8b7c6d5e4f3a Europe/Lisbon sk_live_4f9a8b7c6d5e4f3a";
  expect(secrets.redactData(text)).toBe("pk4f9a8b7c6d5e4f3a Europe/Lisbon [secret]");
  expect(secrets.redact(text)).toBe("pk4f9a8b7c6d5e4f3a [secret] [secret]");
});

test("JSON loses its secrets in keys and numbers too, text keeps its other bytes, and binary content is not changed", () => {
  const secrets = secretsOf({ S: "73059182", API_KEY: "clé-secrète" });
  expect(secrets.redactJson({ "clé-secrète": [73059182, 7] })).toEqual({ "[secret]": ["[secret]", 7] });
  const around = (text) => Buffer.concat([Buffer.of(0xff), Buffer.from(text)]);
  expect(secrets.redactBytes(around("é clé-secrète"))).toEqual(around("é [secret]"));
  expect(secrets.redactBytes(around("\0 73059182"))).toEqual(around("\0 73059182"));
});

test("a write that ends by chance as a secret begins goes out whole, and the rest of that secret does not follow", () => {
  const chunks = [];
  const stream = new PassThrough().on("data", (chunk) => chunks.push(String(chunk)));
  redactWrites(stream, secretsOf({ API_KEY: "e5c1-the-key" }));
  for (const piece of ["one", "two", "one", "5c1-the-key."]) stream.write(piece);
  expect(chunks).toEqual(["one", "two", "one", "[secret]."]);
});

test("however a text is split into writes and flushed, a stream loses its secrets and nothing else", () => {
  const S = "abab-c-abd1";
  const piece = fc.constantFrom("a", "b", "ab", "-c-", "abab", "abd1", "-c-abd1", "x", "\n", "", S);
  const property = fc.property(fc.array(piece, { maxLength: 20 }), (pieces) => {
    let shown = "";
    const stream = new PassThrough().on("data", (chunk) => {
      shown += chunk;
    });
    const flush = redactWrites(stream, secretsOf({ S }));
    for (const one of pieces) stream.write(one);
    flush();
    // The start of a secret may have gone out before the rest was known.
    const kept = pieces.join("").split(S);
    const starts = [...S].map((_, length) => S.slice(0, length)).join("|");
    expect(shown).toMatch(new RegExp(`^${kept.join(`(${starts})\\[secret]`)}$`));
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test("a secret of backslashes is hidden in a text full of them, where a pattern would never end", () => {
  const S = `${"\\".repeat(40)}x`;
  const flood = "\\".repeat(200_000);
  expect(secretsOf({ S }).redact(`${flood} ${S}`)).toBe(`${flood} [secret]`);
});

test("names", () => {
  const secret = [
    "PGPASSWORD",
    "apiKey",
    "X-Auth-Token",
    "SECRET_KEY_BASE",
    "GH_PAT",
    "API_KEY_2",
    "MYSQL_PWD",
    "Cookie",
  ];
  const others = ["PWD", "PATH", "SSH_AUTH_SOCK", "TOKEN_URL", "MAX_TOKENS", "KEY_FILE", "AUTHOR", "GIT_CONFIG_KEY_0"];
  expect([...secret, ...others].filter(isSecretName)).toEqual(secret);
});

test("a PIN is a secret, and the pin of a chip is not", () => {
  const secret = ["PIN=4821", "BANK_PIN=004821", "--pin=4821", "pinCode=4821", "DOOR_PASSCODE=4821", "PIN="];
  const others = ["LED_PIN=17", "RELAY_PIN=GPIO17", "SPIN=4821", "PIN_COUNT=4821"];
  expect([...secret, ...others].filter((pair) => isSecretVariable(...pair.split("="), {}))).toEqual(secret);
  expect(secretsOf({ S: "4821" }).redactData("pin: 4821, spin: 4821")).toBe("pin: [secret], spin: 4821");
});

test("a token that is still in use stays hidden, and one that 200 others have replaced leaves the list", () => {
  const secrets = secretsOf({ S: "setting-0000" });
  for (let count = 0; count < 300; count++)
    for (const token of ["lasting-0000", `passing-${count}x`]) secrets.addToken(token);
  expect(secrets.redactData("setting-0000 lasting-0000 passing-299x passing-101x passing-100x")).toBe(
    "[secret] [secret] [secret] [secret] passing-100x",
  );
  expect([...secrets.values]).toHaveLength(201);
});
