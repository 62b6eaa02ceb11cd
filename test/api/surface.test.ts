import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as sdk from "golem-agent-sdk";
import * as models from "golem-agent-sdk/models";
import * as testing from "golem-agent-sdk/testing";
import * as plugin from "golem-agent-sdk/vitest";
import { expect, test } from "vitest";
import { readMcpServers } from "../../src/features/mcp/config.js";
import { golemHere } from "../support/cli-here.js";
import { extension, ROOT } from "../support/project.js";

// Programs are written against all of these, so a list here may grow and must never shrink.

const words = (text) => text.trim().split(/\s+/).sort();
const methodsOf = (object) => Object.getOwnPropertyNames(object).filter((name) => name !== "constructor");

function typesIn(file, values) {
  const lists = readFileSync(join(ROOT, "dist/types", file), "utf8").matchAll(/export (?:type )?\{(.*?)\}/gs);
  const names = [...lists].flatMap(([, list]) => list.match(/\w+/g) ?? []);
  return names.filter((name) => name !== "type" && !(name in values)).sort();
}

test("golem-agent-sdk", () => {
  expect(Object.keys(sdk).sort()).toEqual(
    words(`Channel ChatChannel Client GolemError Provider SendError ToolError UnsupportedFormat
      agent bash dataDir declareError discoverTools log mcp model oauth onStart onStop openapi program remoteTool schedule tool
      toolset user`),
  );
  expect(typesIn("index.d.ts", sdk)).toEqual(
    words(`Log OpenApiTools BashArguments Callable Caller Conversation ConversationSummary DeclaredError DiscoveredTool Integer JsonSchema
      JsonSchemaFormat LooseArguments McpServers McpTools Message MessageToolCall Middleware ProgramResult
      ProviderContext Registration Reply Tool ToolCall ToolContext ToolDef ToolErrorKind ToolRun ToolSurface Tools
      Toolset TurnEvent Incoming IncomingFile SendOptions User UserOptions Apis CallOptions Collected Permission
      Account Streams ToolOptions ToolsetOptions Agent WakeOptions AskOptions Model`),
  );
  expect(methodsOf(sdk.Client.prototype).sort()).toEqual(
    words("waitReady send postTurn streamTurn register heartbeat extensions conversations conversation"),
  );
  expect([sdk.Client.fromEnv, sdk.ChatChannel.prototype.run]).toEqual([expect.any(Function), expect.any(Function)]);
  expect(Object.keys(Reflect.construct(sdk.ChatChannel, ["chat"]))).toEqual(
    expect.arrayContaining(words("id users maxLength maxFileSize maxSendSize commands")),
  );
  expect(Object.keys(sdk.oauth("calendar", { origins: [] })).sort()).toEqual(words("fetch token"));
  expect(Object.keys(sdk.toolset()).sort()).toEqual(words("add remove names surface call"));
  expect(Object.keys(sdk.user).sort()).toEqual(words("tell ask confirm canReach"));
  expect(Object.keys(sdk.agent)).toEqual(["wake"]);
  expect(Object.keys(sdk.model)).toEqual(["ask"]);
});

test("golem-agent-sdk/models", () => {
  expect(Object.keys(models).sort()).toEqual(
    words("lowerRequest lowerSchema patientFetch withFiles withinContext withoutThinking withReasoning"),
  );
  expect(typesIn("api/models.d.ts", models)).toEqual(words("ModelFile ModelTarget WithFiles WithReasoning"));
});

test("golem-agent-sdk/testing", async () => {
  expect(Object.keys(testing).sort()).toEqual(words("checkChannel checkProvider scriptModel startHost"));
  expect(typesIn("toolchain/testing/index.d.ts", testing)).toEqual(
    words("EventInfo HostOptions ScriptStep TaskInfo TestHost TestUser TurnRecord UserRecord"),
  );
  const host = await testing.startHost({ extensions: [] });
  await host.close();
  expect([...Object.keys(host), ...methodsOf(Object.getPrototypeOf(host))].sort()).toEqual(
    words(`url token client stateDir turns modelRequests user
      tool call callAsModel script send nextTurn nextTask nextEvent runSchedule
      replay addTools provider registrations output restart close`),
  );
});

test("golem-agent-sdk/vitest", () => {
  expect(Object.keys(plugin)).toEqual(["default"]);
});

const FLAGS = [
  ["", "-V --version --name --tools --provider --channel --detached"],
  ["new", "--template --name --sdk --no-install"],
  ["dev", "--model --port --ui --record --inspect --inspect-brk"],
  ["replay", "--dir --update --model --times"],
  ["list", "--json"],
  ["call", "--args --dir --inspect --inspect-brk"],
  ["start", "--detached --inspect --inspect-brk"],
  ["mcp", "--http --no-auth"],
  ["login", "--dir --extension --no-browser --status --out"],
  ["generate", "--out"],
  ["build", ""],
  ["check", "--registry --no-trial"],
  ["publish", "--dry-run --tag --access --registry --no-trial"],
  ["install", "--force --registry --template --mcp --openapi --name --base-url --env --header --json --no-trial"],
  ["uninstall", "--purge"],
  ["upgrade", "--check --force --json"],
  ["rollback", "--json"],
  ["config", ""],
  ["permit", "--allow --ask --deny --clear --json"],
  ["status", "--json"],
  ["logs", "-f --follow"],
];

test("the commands", async () => {
  const { stdout } = await golemHere(["--help"]);
  const listed = stdout.split("Commands:\n")[1].split("\n\n")[0];
  expect(listed.match(/(?<=^ {2})\w+/gm).sort()).toEqual(FLAGS.map(([command]) => command || "help").sort());
});

test.each(FLAGS)("golem %s", async (command, flags) => {
  const { stdout } = await golemHere([command, "--help"].filter(Boolean));
  expect(stdout).toContain(`Usage: golem ${command}`);
  expect(stdout.match(/(?<=^ {2}(?:-\w, )?)--?[\w-]+/gm).sort()).toEqual(words(`${flags} -h --help`));
});

test.each([
  ["golem", 0, "tools provider channel env permissions uses mcpServers openapi"],
  ["a provider or a channel", { provider: 0 }, "id entrypoint"],
  ["a setting", { env: { KEY: 0 } }, "description required secret default"],
  ["permissions", { permissions: 0 }, "mode allow ask deny"],
  [
    "a sign-in",
    { openapi: { shop: { spec: "shop.json", oauth: 0 } } },
    "clientId clientSecret privateKey scopes flow issuer authorizationUrl tokenUrl deviceUrl refreshUrl redirectUri callbackPort",
  ],
  ["an API", { openapi: { shop: 0 } }, "spec baseUrl headers key oauth include exclude search maxResult"],
])("the keys of %s in package.json", async (_what, section, keys) => {
  const cwd = extension("", { files: { "package.json": { name: "sample", golem: section } } });
  const [, listed] = /an object with the keys (.*), but/.exec((await golemHere(["build", cwd])).stderr);
  expect(listed.split(", ").sort()).toEqual(words(keys));
});

// An MCP server's unknown keys are ignored, so no error lists the known ones.
test.each([
  ["a program", { type: "stdio", command: "notes", args: ["-v"], env: { KEY: "1" }, envFile: ".env", cwd: "notes" }],
  ["an address", { type: "sse", url: "https://notes.example", headers: { Key: "1" }, oauth: { clientId: "me" } }],
])("the keys of an MCP server that is %s", (_what, own) => {
  const notes = { ...own, include: ["a"], exclude: ["b"], search: true, maxResult: 5000, disabled: true, timeout: 5 };
  expect(readMcpServers({ notes }, "mcpServers")).toEqual({ notes });
});
