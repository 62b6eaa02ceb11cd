import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { startHost } from "golem-agent-sdk/testing";

// The client that the suite runs. It does what a user would: it writes a package.json, runs `golem call`, runs
// `golem login` when it is told to, and plays the browser. It speaks neither MCP nor OAuth itself.

const BIN = fileURLToPath(new URL("../../bin/golem.js", import.meta.url));
const CALLS = {
  initialize: ["list"],
  tools_call: ["call", "suite_add_numbers", "a=2", "b=3"],
  "sse-retry": ["call", "suite_test_reconnection"],
};
const MOST_LOGINS = 2;

const { MCP_CONFORMANCE_SCENARIO: scenario, MCP_CONFORMANCE_CONTEXT: context = "{}" } = process.env;
const { client_id: clientId, client_secret: clientSecret, private_key_pem: privateKey } = JSON.parse(context);
const flow = scenario.includes("client-credentials") ? "client" : undefined;
const cwd = mkdtempSync(join(tmpdir(), "conformance-"));
const suite = { url: process.argv.at(-1), oauth: clientId && { clientId, clientSecret, privateKey, flow } };
writeFileSync(join(cwd, "package.json"), JSON.stringify({ name: "client", golem: { mcpServers: { suite } } }));

const golem = (args) =>
  execa(process.execPath, [BIN, ...args], { cwd, env: { HOME: cwd }, stdin: "ignore", reject: false });

async function login() {
  const running = golem(["login", "suite", "--no-browser"]);
  for await (const line of running.iterable({ from: "stderr" })) {
    if (/^http\S+$/.test(line) && !(await fetch(line)).ok) running.kill();
  }
  return running;
}

async function call() {
  for (let logins = 0; ; logins++) {
    const called = await golem(CALLS[scenario] ?? ["call", "suite_test-tool"]);
    if (!called.stderr.includes("Run: golem login suite") || logins === MOST_LOGINS) return called;
    const signedIn = await login();
    if (signedIn.failed) return signedIn;
  }
}

async function acceptDefaults() {
  const host = await startHost({ extensions: [cwd] });
  try {
    while (!host.registrations()[0]?.tools) await new Promise((resolve) => setTimeout(resolve, 50));
    host.user.script(...Array(5).fill("skip"));
    await host.call("suite_test_client_elicitation_defaults");
  } finally {
    await host.close();
  }
}

if (scenario.startsWith("elicitation")) await acceptDefaults();
else {
  const { failed, stderr } = await call();
  console.error(stderr);
  process.exitCode = failed ? 1 : 0;
}
