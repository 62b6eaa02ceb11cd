import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { built, fails, mirrorForFile, tarballOf, userOf } from "../support/packaging/user.js";
import { temporaryFolder } from "../support/project.js";

await mirrorForFile();
const folder = await built();
const tarball = await tarballOf(folder);

/** Runs golem with npm's retries on, and gives its message and how often each package was asked for. */
async function against(respond, args) {
  const asked = new Map();
  const server = createServer((request, response) => {
    if (!request.url.startsWith("/-/")) asked.set(request.url, (asked.get(request.url) ?? 0) + 1);
    respond(response);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  const user = userOf({ url: `http://127.0.0.1:${server.address().port}/` });
  const retrying = {
    npm_config_cache: temporaryFolder(),
    npm_config_fetch_retries: "2",
    npm_config_fetch_retry_mintimeout: "1",
    npm_config_fetch_retry_maxtimeout: "1",
  };
  return { message: await fails(user.golem(args, user.home, retrying)), asked };
}

test.each([
  ["new", ["new", "fresh", "--sdk", "0.1.0"], "/vitest"],
  ["check", ["check", folder], "/golem-agent-sdk"],
  ["install of a tarball", ["install", tarball], "/golem-agent-sdk"],
  ["install of a name", ["install", "greeter"], "/greeter"],
])("%s does not retry a registry that is down, and says so", async (_, args, path) => {
  const { message, asked } = await against((response) => response.destroy(), args);
  expect(message).toContain("The registry does not answer");
  expect(message).not.toMatch(/ at .*:\d+:\d+/);
  expect(asked.get(path)).toBe(1);
});

test("a registry that answers, even with a refusal, keeps npm's retries", async () => {
  const { message, asked } = await against((response) => response.writeHead(503).end(), ["install", "greeter"]);
  expect(message).toContain("503");
  expect(message).not.toContain("The registry does not answer");
  expect(asked.get("/greeter")).toBe(3);
});
