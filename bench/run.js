import { mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Command, Option } from "commander";
import { execa } from "execa";
import { PYTHON_SDK_VERSION, pythonWithSdk } from "../scripts/python.js";
import { startStubHost } from "./host.js";
import { backlog } from "./measures/backlog.js";
import { events } from "./measures/events.js";
import { history } from "./measures/history.js";
import { inspector } from "./measures/inspector.js";
import { install } from "./measures/install.js";
import { installed } from "./measures/installed.js";
import { latency } from "./measures/latency.js";
import { growth, idle } from "./measures/memory.js";
import { openapi } from "./measures/openapi.js";
import { payloads } from "./measures/payloads.js";
import { reload } from "./measures/reload.js";
import { call, largeStart, start } from "./measures/start.js";
import { streams } from "./measures/streams.js";
import { throughput } from "./measures/throughput.js";
import { worst } from "./measures/worst.js";
import { Processes } from "./processes.js";
import { comparisonTable, describeMachine, scalingTable } from "./report.js";
import { Workspace } from "./workspace.js";

// A spawn takes longer from a large process, so the starts come first and the large payloads last.
const MEASURES = {
  start,
  call,
  openapi,
  install,
  installed,
  largeStart,
  reload,
  inspector,
  throughput,
  latency,
  idle,
  growth,
  streams,
  events,
  backlog,
  history,
  worst,
  payloads,
};

const command = new Command("npm run bench --")
  .description("Measures this package beside a bare node:http server, the Python SDK and two MCP servers.")
  .addOption(new Option("--only <measure...>", "take only these measures").choices(Object.keys(MEASURES)))
  .option("--quick", "few and short samples: shows that it works, and gives no figures to quote")
  .parse();
const { only = Object.keys(MEASURES), quick = false } = command.opts();
if (process.platform !== "linux") command.error("The benchmark reads memory from /proc, so it needs Linux.");

const machine = describeMachine();
const versions = await describeVersions();
const folder = realpathSync(mkdtempSync(join(tmpdir(), "golem-bench-")));
const host = await startStubHost();
const workspace = new Workspace(folder, host);
const processes = new Processes(host, workspace.env);
process.on("exit", () => {
  void processes.stopAll();
  rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
});
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

const results = [];
for (const [name, measure] of Object.entries(MEASURES).filter(([name]) => only.includes(name))) {
  const startedAt = Date.now();
  results.push(await measure({ workspace, processes, host, quick }));
  await processes.stopAll();
  console.error(`${name}: ${Math.round((Date.now() - startedAt) / 1000)} s`);
}
host.close();

const notes = [
  ...(quick ? ["A quick run: too few samples to quote."] : []),
  "A figure is the median of interleaved samples, ± half their interquartile range. Every answer was checked.",
  ...results.flatMap(({ notes = [] }) => notes),
  `Machine: ${machine}.`,
  `Versions: ${versions}.`,
];
const parts = [
  comparisonTable(results.flatMap(({ rows = [] }) => rows)),
  scalingTable(results.flatMap(({ scaling = [] }) => scaling)),
  notes.map((note) => `- ${note}`).join("\n"),
];
console.log(parts.filter(Boolean).join("\n\n"));

async function describeVersions() {
  const { stdout: python } = await execa(await pythonWithSdk(), ["--version"]);
  const versionOf = (name) =>
    JSON.parse(readFileSync(new URL(`../node_modules/${name}/package.json`, import.meta.url), "utf8")).version;
  const peers = `MCP server ${versionOf("@modelcontextprotocol/server")}, FastMCP ${versionOf("fastmcp")}`;
  return `Node ${process.versions.node}, ${python} with the SDK ${PYTHON_SDK_VERSION}, ${peers}`;
}
