import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, onTestFinished, test } from "vitest";
import { serve } from "../../support/fake-host.js";
import { answering, connect, MODERN, serveHttp } from "../../support/mcp-clients.js";
import { BIN, extension, golem } from "../../support/project.js";
import { eventually } from "../../support/running.js";

const folder = extension(
  `import { execFileSync } from "node:child_process";
import { writeSync } from "node:fs";
import { log, onStop, type ToolContext, user } from "golem-agent-sdk";
setInterval(() => {}, 1000);
log.info("loaded with " + process.env.GOLEM_MCP_TOKEN);
onStop(() => console.log("stop hook ran"));
export const tools = {
  noisy({ caller }: ToolContext) {
    console.log("log");
    writeSync(1, "raw");
    execFileSync("echo", ["child"], { stdio: "inherit" });
    return caller.origin;
  },
  confirm: () => user.confirm("Sure?"),
  token: () => process.env.GOLEM_MCP_TOKEN ?? "unset",
  work: ({ signal }: ToolContext) => new Promise(() => { signal.onabort = () => console.log("gave up"); log.info("working"); }),
};
export class Chat { constructor() { throw new Error("the channel was started"); } }`,
  { golem: { channel: { id: "chat", entrypoint: "./index.ts:Chat" } } },
);

async function serveForTest(options) {
  const server = await serveHttp(folder, options);
  onTestFinished(() => server.stop());
  return server;
}

test("on stdio, what a tool prints does not harm the protocol, no channel starts, and the input's end is the end", async () => {
  const transport = new StdioClientTransport({ command: process.execPath, args: [BIN, "mcp", folder], stderr: "pipe" });
  let printed = "";
  transport.stderr.on("data", (chunk) => {
    printed += chunk;
  });
  const client = new Client({ name: "test", version: "1.0.0" });
  const errors = [];
  client.onerror = (error) => errors.push(error);
  onTestFinished(() => client.close());
  await client.connect(transport);
  expect(await client.callTool({ name: "noisy" })).toMatchObject({ content: [{ type: "text", text: "mcp" }] });
  await eventually(() => expect(printed).toContain("child"));
  expect(errors).toEqual([]);
  expect(await golem(["mcp", folder], { input: "" })).toMatchObject({ exitCode: 0, stdout: "" });
});

test("on stdio, a client of the newer revision is asked its tool's question", async () => {
  const { say } = await connect(folder, MODERN, { reply: () => answering("yes") });
  expect(await say("confirm")).toBe("true");
});

test("the token is GOLEM_MCP_TOKEN, which is neither shown nor handed on, or else one that is printed", async () => {
  const own = await serveForTest({ env: { GOLEM_MCP_TOKEN: "my-own-token" } });
  const printing = await serveForTest();
  for (const server of [own, printing]) expect(await (await connect(server)).say("token")).toBe("unset");
  const headers = { authorization: `Bearer ${printing.token}` };
  for (const [{ url }, given] of [
    [own, headers],
    [printing, {}],
  ])
    expect((await fetch(url, { method: "POST", headers: given })).status).toBe(401);
  expect(own.printed()).toContain("loaded with [secret]");
  expect(own.printed()).not.toContain("my-own-token");
});

test.each(["SIGINT", "SIGTERM"])("%s stops it during a call, and runs the stop hooks", async (signal) => {
  const own = await serveForTest({ args: ["--no-auth"] });
  const { call, logs } = await connect(own);
  call("work").catch(() => {});
  await eventually(() => expect(logs).toHaveLength(1));
  const { exitCode, stderr } = await own.stop(signal);
  expect({ exitCode, stderr }).toEqual({ exitCode: 0, stderr: expect.stringMatching(/gave up.*stop hook ran/s) });
});

test("a port in use, --no-auth alone and a token that no header can hold are refused with the fix", async () => {
  for (const [args, env, exitCode, message] of [
    [["--http", new URL(await serve(() => {})).port], {}, 1, "is in use. Give --http another port"],
    [["--no-auth"], {}, 2, "--no-auth is only for --http"],
    [["--http", "0"], { GOLEM_MCP_TOKEN: "clé" }, 1, "printable ASCII"],
  ]) {
    expect(await golem(["mcp", folder, ...args], { env })).toMatchObject({
      exitCode,
      stderr: expect.stringContaining(message),
    });
  }
});
