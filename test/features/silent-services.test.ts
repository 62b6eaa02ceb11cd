import { SdkError, SdkErrorCode } from "@modelcontextprotocol/client";
import { expect, onTestFinished, test, vi } from "vitest";
import { briefly } from "../../src/features/mcp/client/failures.js";
import { oauthFetch } from "../../src/features/oauth/requests.js";
import { download } from "../../src/toolchain/openapi-reader/files.js";
import { listen } from "../support/mcp-imports.js";

test.each([
  ["an OAuth server", (url) => oauthFetch(url)],
  ["the server of an OpenAPI document", (url) => download(new URL(url), "follow")],
])("the error for the silence of %s names the time limit", async (_what, request) => {
  const url = await listen(() => {});
  const real = setTimeout;
  const hurried = vi.spyOn(globalThis, "setTimeout").mockImplementationOnce((run) => real(run, 50));
  onTestFinished(() => hurried.mockRestore());
  await expect(request(url)).rejects.toThrow("no answer within 30 s");
});

test("the error for the silence of an MCP server names the time limit", () => {
  const error = new SdkError(SdkErrorCode.RequestTimeout, "Request timed out", { timeout: 60_000 });
  expect(briefly({ secrets: { redact: (text) => text } }, error)).toBe("Request timed out after 60 s");
});
