import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { PNG, startPets } from "./pets.js";

const { host, other, sent } = await startPets();

describe("a redirect", () => {
  test("within the origin keeps the headers, and the method as HTTP says", async () => {
    const headers = { "x-api-key": "key-123456" };
    expect(await sent("go", { to: "near", n: 1 })).toMatchObject({
      url: "/v1/there",
      method: "POST",
      headers,
      body: '{"n":1}',
    });
    expect(await sent("go", { to: "seen", n: 1 })).toMatchObject({
      url: "/v1/there",
      method: "GET",
      headers,
      body: "",
    });
  });

  test("to another origin loses the credentials, also if that sends it back", async () => {
    const last = await sent("go", { to: "far" });
    expect([other.requests.map(({ url }) => url), last.url]).toEqual([["/back"], "/v1/there"]);
    expect(JSON.stringify([other.requests, last])).not.toMatch(/key-123456|mine/);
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
