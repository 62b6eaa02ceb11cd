import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { request } from "undici";
import { expect, test } from "vitest";
import { inspector } from "../support/inspector.js";
import { extension, ROOT } from "../support/project.js";

const SOURCE = `let count = 0;
/** Counts its calls. */ export function next() { return ++count; }
export const tools = [next];`;

test("only its own page, with the token of this run, is answered", async () => {
  const { address, at, say, url, printed, child } = await inspector(extension(SOURCE), [], { stdin: "ignore" });
  const status = async (target, options = {}) => {
    const { statusCode, body } = await request(target, options);
    await body.dump();
    return statusCode;
  };
  const call = { method: "POST", body: JSON.stringify({ name: "next", args: "{}" }) };
  const hostToken = /GOLEM_TOKEN=(\S+)/.exec(printed())[1];
  expect(address.hostname).toBe("127.0.0.1");

  for (const query of ["", "?token=", "?token=wrong", `?token=${hostToken}`, `${address.search}0`]) {
    for (const path of ["", "page.js", "api/feed", "api/tools", "api/output/sample"])
      expect(await status(`${address.origin}/${path}${query}`), path + query).toBe(401);
    expect(await status(`${address.origin}/api/calls${query}`, call)).toBe(401);
  }
  const foreign = [
    { host: "rebound.example" },
    { host: "localhost.example" },
    { origin: "null" },
    { origin: url },
    { origin: "https://example.com" },
  ];
  for (const headers of foreign) {
    expect(await status(address, { headers }), JSON.stringify(headers)).toBe(403);
    expect(await status(at("api/calls"), { ...call, headers })).toBe(403);
  }
  expect(await status(at("api/calls"))).toBe(404);
  expect(await status(at("..%2Fpackage.json"))).toBe(404);
  expect(await status(at("api/steps/%E0"))).toBe(400);
  expect(await status(at("api/calls"), { method: "POST", body: "[" })).toBe(400);
  expect(await status(at("api/calls"), { method: "POST", body: " ".repeat(1024 * 1024 + 1) })).toBe(413);
  expect(await status(at("api/turns"), { method: "POST", body: '{"conversation":"a","text":"b","model":"c"}' })).toBe(
    400,
  );
  // None of those ran it.
  expect(await say("next")).toBe("1");
  expect(await status(at("api/calls"), { ...call, headers: { origin: address.origin } })).toBe(200);

  const page = await fetch(address);
  expect(page.status).toBe(200);
  expect(page.headers.get("content-security-policy")).toMatch(
    /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
  );
  expect(page.headers.get("content-security-policy")).not.toContain("unsafe");

  // With a feed still open.
  await fetch(at("api/feed"));
  child.kill("SIGINT");
  expect((await child).exitCode).toBe(0);
});

test("the page is at most 150 kB gzipped", () => {
  const folder = join(ROOT, "dist/inspector");
  const sizes = readdirSync(folder).map((name) => gzipSync(readFileSync(join(folder, name))).length);
  expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(150_000);
});
