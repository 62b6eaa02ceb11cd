import { readFileSync } from "node:fs";
import { brotliCompressSync, gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { JSON_TYPE } from "../../support/openapi.js";
import { PNG, startPets } from "./pets.js";

const { api, host, other, sent } = await startPets();

describe("a redirect", () => {
  test("within the origin keeps the headers, and the method as HTTP says", async () => {
    const headers = { "x-api-key": "key-123456" };
    expect(await sent("go", { to: "near", n: 1 })).toMatchObject({
      url: "/v1/there?app=mine",
      method: "POST",
      headers,
      body: '{"n":1}',
    });
    expect(await sent("go", { to: "seen", n: 1 })).toMatchObject({
      url: "/v1/there?app=mine",
      method: "GET",
      headers,
      body: "",
    });
  });

  test("with 303 to a page that fails does not pass for a write that failed", async () => {
    api.answers["/v1/go/written"] = [303, { location: "/v1/missing" }];
    api.answers["/v1/missing"] = [404, {}];
    expect(await host.callAsModel("api_go", { to: "written" })).toMatch(/^error: .*404.*check before you repeat it/s);
  });

  test("to another origin loses the credentials, also if that sends it back", async () => {
    const last = await sent("go", { to: "far" });
    expect([other.requests.map(({ url }) => url), last.url]).toEqual([["/back"], "/v1/there"]);
    expect(JSON.stringify([other.requests, last])).not.toMatch(/key-123456|mine/);
  });

  test("of a write repeats it where the address has moved, and is otherwise an error", async () => {
    api.answers["/v1/go/moved"] = [301, { location: "/v1/there" }];
    api.answers["/v1/go/found"] = [302, { location: "/v1/there" }];
    api.answers["/v1/go/abroad"] = [301, { location: `${other.url}/there` }];
    expect(await sent("go", { to: "moved", n: 1 })).toMatchObject({ method: "POST", body: '{"n":1}' });
    expect(await host.callAsModel("api_go", { to: "found" })).toMatch(/^error: .*302.*check before you repeat it/);
    expect(api.requests.at(-1).url).toBe("/v1/go/found?app=mine");
    expect(await host.callAsModel("api_go", { to: "abroad" })).toMatch(/^error: .*301.*Nothing was done/);
  });

  test.each([
    ["round", "more than 10 times"],
    ["file", "a file: address"],
  ])("that goes %s is given up", (to, message) => expect(host.call("api_go", { to })).rejects.toThrow(message));
});

describe("an answer", () => {
  const answer = (kind) => host.callAsModel("api_answer", { kind });

  test("that is a failure gives its status and the start of its body, with no secret", async () => {
    expect(await answer("refused")).toMatch(
      /^error: api_answer .* 403 Forbidden: \{"error":"\[secret\] is revoked!{1000,2000}…$/,
    );
    await expect(host.call("api_answer", { kind: "refused" })).rejects.toMatchObject({ payload: { status: 403 } });
  });

  test("over 32 kB is shortened for a model, and whole for code", async () => {
    const text = await answer("long");
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(32_000);
    expect(Buffer.byteLength(text)).toBeGreaterThan(31_000);
    expect(JSON.parse(readFileSync(/saved as (.*)\]$/.exec(text)[1], "utf8"))).toHaveLength(5000);
    expect(await host.call("api_answer", { kind: "long" })).toHaveLength(5000);
  });

  test("keeps every digit of a long id", async () => {
    expect(await host.call("api_answer", { kind: "id" })).toEqual({
      id: "9007199254740993",
      sha: "1234567890123456ab",
      ratio: 0.12345678901234568,
    });
  });

  function answerOf(...given) {
    api.answers["/v1/answers/given"] = given;
    return answer("given");
  }

  test("keeps every digit of a decimal and of an exponent", async () => {
    expect(
      await answerOf(200, JSON_TYPE, "[12345678901234567.89,1e400,-1E-400,1.50,2.5e300,0.100000000000000000]"),
    ).toBe('["12345678901234567.89","1e400","-1E-400",1.5,2.5e+300,0.1]');
  });

  test("tells a model of the next page, also when it is shortened, and gives code only the body", async () => {
    const link = '</p?page=2&k=key-123456>; rel="next", </a.css>; rel=preload';
    const headers = { ...JSON_TYPE, link, "x-next-cursor": "abc", "x-request-id": "7" };
    const note = '\n[link: </p?page=2&k=[secret]>; rel="next" | x-next-cursor: abc]';
    expect(await answerOf(200, headers, "[1]")).toBe(`[1]${note}`);
    expect(await host.call("api_answer", { kind: "given" })).toEqual([1]);
    const long = await answerOf(200, headers, api.answers["/v1/answers/long"][2]);
    expect([long.endsWith(`.json]${note}`), Buffer.byteLength(long) <= 32_000]).toEqual([true, true]);
  });

  test("tells of work that is only accepted", async () => {
    expect(await answerOf(202, { "operation-location": "/jobs/7" })).toMatch(/202.*operation-location: \/jobs\/7/);
  });

  test("with a short Retry-After is waited out for a safe request, and otherwise says how long", async () => {
    const turns = [
      [200, {}, "done"],
      [503, { "retry-after": new Date(0).toUTCString() }],
      [429, { "retry-after": "0" }],
    ];
    api.answers["/v1/answers/busy"] = () => turns.pop();
    expect(await answer("busy")).toBe("done");
    api.answers["/v1/go/busy"] = [429, { "retry-after": "0" }];
    const count = api.requests.length;
    expect(await host.callAsModel("api_go", { to: "busy" })).toMatch(/^error: .*429.*retry-after: 0/);
    expect(await answerOf(429, { "retry-after": "3600" })).toMatch(/^error: .*429.*retry-after: 3600/);
    expect(api.requests).toHaveLength(count + 2);
  });

  test.each([
    ["text/plain; charset=windows-1252", Buffer.of(0x80, 0x93), /^€“$/],
    ["application/toml", "a = 1", /^a = 1$/],
    ["text/csv", Buffer.of(0x63, 0xe9), /^\[text\/csv, 2 bytes, saved as/],
    ["application/json; charset=utf-8", Buffer.of(0x22, 0xe9, 0x22), /^\[application\/json, 3 bytes, saved as/],
    ["application/json", '[{"id":1},{"id"', /^error: .*cut short/],
  ])("of the type %s is read as it is, or not as text", async (type, body, expected) => {
    expect(await answerOf(200, { "content-type": type }, body)).toMatch(expected);
  });

  test.each([
    ["gzip", gzipSync],
    ["br", brotliCompressSync],
  ])("in %s is an error if it is cut short", async (coding, compress) => {
    const rows = Array.from({ length: 2000 }, (_, row) => row).join("\n");
    const [headers, whole] = [{ "content-type": "text/csv", "content-encoding": coding }, compress(rows)];
    expect(await answerOf(200, headers, whole)).toBe(rows);
    expect(await answerOf(200, headers, whole.subarray(0, whole.length / 2))).toMatch(/^error: .*cut short/);
  });

  test("that is binary is saved", async () => {
    const [, path] = /^\[image\/png, 6 bytes, saved as (.*\.png)\]$/m.exec(await answer("image"));
    expect(readFileSync(path)).toEqual(PNG);
  });

  test("with no body says what there is", async () => {
    expect([await answer("none"), await answer("made")]).toEqual(["ok", '{"status":201,"location":"/pets/7"}']);
    const { status, headers } = await host.call("api_head");
    expect([status, headers.etag, headers["set-cookie"]]).toEqual([200, "abc", undefined]);
  });
});
