import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startHost } from "golem-agent-sdk/testing";
import { afterAll, expect, test } from "vitest";

const root = realpathSync(mkdtempSync(join(tmpdir(), "golem-mcp-")));
const folder = join(root, "my notes");
mkdirSync(folder);

// The extension and the MCP server run as real processes.
const host = await startHost({ env: { FILES_DIR: folder } });
afterAll(async () => {
  await host.close();
  rmSync(root, { recursive: true });
});

test("offers the server's tools under its name, less the deprecated one", () => {
  const names = host.registrations()[0]?.tools?.map(({ name }) => name);
  expect(names).toEqual(expect.arrayContaining(["files_read_text_file", "files_write_file", "files_list_directory"]));
  expect(names).not.toContain("files_read_file");
});

test("writes and reads a file in a turn", async () => {
  const path = join(folder, "shopping.txt");
  // The server marks writing as destructive, so it needs approval.
  host.user.script(true);
  host.script(
    { call: "files_write_file", args: { path, content: "oats" } },
    { call: "files_read_text_file", args: { path } },
    "Noted.",
  );
  const turn = await host.send("Put oats on my list.");
  expect(readFileSync(path, "utf8")).toBe("oats");
  expect(turn.calls[1]?.result).toBe("oats");
});

test("keeps to the folder", async () => {
  const path = join(root, "private.txt");
  writeFileSync(path, "not for the agent");
  expect(await host.callAsModel("files_read_text_file", { path })).toMatch(/^error: .*outside allowed directories/);
});
