import { type Command, InvalidArgumentError, Option } from "commander";
import { exit } from "../../start/process/exit.js";
import { DEFAULT_TEMPLATE, listTemplates } from "../packaging/scaffold/templates.js";

export const DETACHED = "keep running when whatever started this is gone";
const NO_TRIAL = "do not start the extension to try it";
const DEBUGGABLE = ["dev", "call", "start"];
const DEBUG_PORT = 9229;
const REGISTRY = "the npm registry to use";

/** A command's module loads only when it runs. Its promise gives the exit status. */
type Loader = () => Promise<{ run: (...parameters: never[]) => Promise<number> }>;

export function addCommands(program: Command): void {
  const templates = listTemplates()
    .map(({ name }) => name)
    .join(", ");
  const command = (usage: string, summary: string, load: Loader, ...shown: string[]): Command =>
    program
      .command(usage)
      .description(summary)
      .addHelpText("after", examples(...shown))
      .action(async (...parameters) => exit(await (await load()).run(...(parameters as never[]))));

  command(
    "new [dir]",
    "create a project",
    () => import("./commands/new.js"),
    "new my-tools",
    "new my-bot --template telegram",
  )
    .option("--template <template>", `one of ${templates} (default: ${DEFAULT_TEMPLATE})`)
    .option("--name <name>", "the package's name (default: the folder's)")
    .option("--sdk <spec>", "where npm gets golem-agent-sdk (default: where this copy came from)")
    .option("--no-install", "do not run npm install");
  command(
    "dev [dir...]",
    "chat with extensions under the embedded host, reloading on save",
    () => import("./commands/dev.js"),
    "dev",
    "dev --ui",
    "dev --model openai:gpt-6-luna",
  )
    .option("--model <provider:model>", "answer with a provider that is installed, or in one of the folders")
    .option("--port <port>", "the host's port (default: a free one)", readPort)
    .option("--ui", "serve the inspector, a web page that shows every turn and call")
    .option("--record <file>", "write the conversations to a file, for `golem replay`");
  command(
    "replay [file...]",
    "run recorded conversations as tests (default: all in test/recordings)",
    () => import("./commands/replay.js"),
    "replay",
    "replay test/recordings/convert.json --update",
    "replay --model openai:gpt-6-luna --times 5",
  )
    .option("--dir <dir>", "an extension's folder; repeat it for several (default: this one)", collect)
    .addOption(new Option("--update", "accept the differences, and write them into the files").conflicts("model"))
    .option("--model <provider:model>", "run no tool, and report how often this model chooses the recorded calls")
    .option("--times <n>", "with --model, how often each request is sent (default: 1)", readCount);
  command(
    "list [dir]",
    "show what the model will see",
    () => import("./commands/list.js"),
    "list",
    "list --json",
  ).option("--json", "print the registration");
  command(
    "call [tool] [value...]",
    "call a tool, with no host",
    () => import("./commands/call.js"),
    "call convert 5 km mi",
    "call weather city=Lisbon",
    "call weather --help",
    "call stock show --args '{\"id\": 7}'",
  )
    .option("--args <json>", "the arguments, as a JSON object")
    .option("--dir <dir>", "the extension's folder", ".")
    .usage("[options] <tool> [value | key=value...]")
    .helpOption(false)
    .option("-h, --help", "show the tool's arguments or, with no tool, this help")
    .hook("preAction", (call) => {
      if (call.args.length > 0) return;
      if (call.opts().help) call.help();
      call.error("error: missing required argument 'tool'");
    });
  command(
    "start [dir...]",
    "keep extensions running against the host at GOLEM_URL",
    () => import("./commands/start.js"),
    "start",
    "start ./weather ./notes",
  ).option("--detached", DETACHED);
  command(
    "mcp [dir]",
    "serve the tools to MCP clients, on standard input and output or over HTTP",
    () => import("./commands/mcp.js"),
    "mcp ./weather",
    "mcp --http 8080",
  )
    .option("--http <port>", "serve at /mcp on this port of loopback; 0 takes a free one", readPort)
    .option("--no-auth", "with --http, ask for no token");
  command(
    "login [name]",
    "sign in to an account, an API or an MCP server that an extension uses",
    () => import("./commands/login.js"),
    "login wiki",
    "login wiki --extension acme-golem-wiki",
    "login --status",
    "login wiki --out",
  )
    .option("--dir <dir>", "the extension's folder (default: this one)")
    .addOption(new Option("--extension <name>", "an installed extension, in place of a folder").conflicts("dir"))
    .option("--no-browser", "only print the address")
    .option("--status", "show the logins, and those that are needed")
    .addOption(new Option("--out", "end the login, at the service too").conflicts("status"));
  command(
    "generate <extension>",
    "write a typed client for a folder, a package or a running extension",
    () => import("./commands/generate.js"),
    "generate ../weather --out src/weather.ts",
  ).requiredOption("--out <file>", "the TypeScript file to write");
  command(
    "build [dir]",
    "type-check, and write JavaScript, declarations and schemas into dist/",
    () => import("./commands/build.js"),
    "build",
  );
  command("check [dir]", "test the package that users will get", () => import("./commands/check.js"), "check")
    .option("--registry <url>", REGISTRY)
    .option("--no-trial", NO_TRIAL);
  command(
    "publish [dir]",
    "check, then publish the checked tarball to npm",
    () => import("./commands/publish.js"),
    "publish --dry-run",
    "publish --access public",
  )
    .option("--dry-run", "do everything but upload")
    .option("--tag <tag>", "the dist-tag to publish under")
    .addOption(new Option("--access <access>", "who can install a scoped package").choices(["public", "restricted"]))
    .option("--registry <url>", "the npm registry to publish to")
    .option("--no-trial", NO_TRIAL);
  command(
    "install [spec] [args...]",
    "add an extension, an MCP server or an API to Golem",
    () => import("./commands/install.js"),
    "install @acme/golem-weather",
    "install . --force",
    "install --template telegram",
    "install --mcp @modelcontextprotocol/server-filesystem -- ~/Notes",
    "install --mcp -- uvx mcp-server-time",
    "install --openapi https://home.example/openapi.json",
  )
    .usage("[options] [npm name | tarball | folder | git URL]")
    .option("--template <template>", `install a template as it is: one of ${templates}`)
    .option("--mcp [server]", "an MCP server: an npm name, a URL, a program, or another client's config file")
    .option("--openapi <document>", "an API, from the URL or the file of its OpenAPI document")
    .option("--name <name>", "what to call a template, a server or an API")
    .option("--base-url <url>", "with --openapi, the API's address")
    .option("--env <NAME[=value]>", "with --mcp, a variable for the program; a bare NAME is asked for", collect)
    .option("--header <Name[: value]>", "a header for a server or an API; a bare name is asked for", collect)
    .option("--force", "replace an earlier install")
    .option("--json", "print what was installed as JSON")
    .option("--registry <url>", REGISTRY)
    .option("--no-trial", NO_TRIAL);
  command(
    "uninstall <name>",
    "remove an extension that `golem install` made",
    () => import("./commands/uninstall.js"),
    "uninstall acme-golem-weather",
  ).option("--purge", "delete its data, settings and logs too");
  command(
    "upgrade [name...]",
    "upgrade installed extensions from where they came (default: all that are out of date)",
    () => import("./commands/upgrade.js"),
    "upgrade --check",
    "upgrade acme-golem-weather",
  )
    .addOption(new Option("--force", "install it again even if it is up to date").conflicts("check"))
    .option("--check", "only list what is out of date")
    .option("--json", "print the results as JSON");
  command(
    "rollback <name>",
    "return an installed extension to its previous version, and keep its data",
    () => import("./commands/rollback.js"),
    "rollback acme-golem-weather",
  ).option("--json", "print the result as JSON");
  command(
    "status",
    "show the installed extensions, and what will not work",
    () => import("./commands/status.js"),
    "status",
    "status --json",
  ).option("--json", "print it as JSON");
  command(
    "logs <name>",
    "show what an installed extension has logged",
    () => import("./commands/logs.js"),
    "logs acme-golem-weather --follow",
  ).option("-f, --follow", "keep showing new lines");
  command(
    "config <name> [KEY=value...]",
    "list or change an installed extension's settings; a bare KEY asks for its value",
    () => import("./commands/config.js"),
    "config acme-golem-weather",
    "config acme-golem-weather UNITS=metric WEATHER_API_KEY",
  );
  command(
    "permit <name>",
    "show what an installed extension's tools need, or set your own rules for them",
    () => import("./commands/permit.js"),
    "permit acme-golem-notes",
    "permit acme-golem-notes --ask '*' --allow notes_read",
    "permit acme-golem-notes --clear notes_read",
  )
    .option("--allow <pattern>", "let these tools run without approval; * is a wildcard", collect)
    .option("--ask <pattern>", "ask you before each call of these tools", collect)
    .option("--deny <pattern>", "refuse these tools, and hide them from the model", collect)
    .option("--clear <pattern>", "remove your rule for this pattern", collect)
    .option("--json", "print the tools and the rules as JSON");
  for (const one of program.commands) if (DEBUGGABLE.includes(one.name())) addInspectOptions(one);
}

function addInspectOptions(command: Command): void {
  const option = (flag: string, description: string): Option =>
    Object.assign(new Option(`${flag} <port>`, description).argParser(readPort), { flags: `${flag}[=port]` });
  command
    .addOption(option("--inspect", `let a debugger attach to the extension (default port: ${DEBUG_PORT})`))
    .addOption(option("--inspect-brk", "the same, and wait for one before its code runs").conflicts("inspect"));
}

/** As with Node, only `=` gives these flags a port. The parser would take the next word for one. */
export function withDebugPorts(args: string[]): string[] {
  if (!DEBUGGABLE.includes(args[0] ?? "")) return args;
  const end = args.includes("--") ? args.indexOf("--") : args.length;
  return args.map((word, index) => (index < end && /^--inspect(-brk)?$/.test(word) ? `${word}=${DEBUG_PORT}` : word));
}

function readPort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) < 65_536) return Number(text);
  throw new InvalidArgumentError("Use a number from 0 to 65535.");
}

function readCount(text: string): number {
  if (/^\d+$/.test(text) && Number(text) > 0) return Number(text);
  throw new InvalidArgumentError("Use a whole number, 1 or more.");
}

function collect(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

export function examples(...commands: string[]): string {
  return `\nExamples:\n${commands.map((command) => `  golem ${command}`).join("\n")}`;
}
