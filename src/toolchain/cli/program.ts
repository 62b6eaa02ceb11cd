import { Command, CommanderError, InvalidArgumentError, Option } from "commander";
import { tellUser } from "../../runtime/extension/log.js";
import { exit } from "../../runtime/lifecycle/exit.js";
import { LAUNCH_FLAGS, type LaunchFlags, launch } from "../../runtime/lifecycle/launch.js";
import { didYouMean } from "../../runtime/manifest/nearest.js";
import { sdkVersion } from "../../runtime/manifest/own-package.js";
import { DEFAULT_TEMPLATE, listTemplates } from "../packaging/scaffold/templates.js";
import { UsageError } from "./usage.js";

const HOST_COMMANDS = ["serve", "extension", "version"];
const DETACHED = "keep running when whatever started this is gone";
const REGISTRY = "the npm registry to use";

/** A command's module loads only when it runs. Its promise gives the exit status. */
type Loader = () => Promise<{ run: (...parameters: never[]) => Promise<number> }>;

export async function runProgram(): Promise<void> {
  try {
    refuseHostCommand(process.argv[2]);
    await createProgram().parseAsync();
  } catch (error) {
    if (error instanceof CommanderError) await exit(error.exitCode === 0 ? 0 : 2);
    if (!(error instanceof UsageError)) throw error;
    tellUser(`golem: ${error.message}`);
    await exit(2);
  }
}

function createProgram(): Command {
  const program = new Command("golem")
    .description(
      "Write Golem extensions in TypeScript. With no command, runs this folder's extension against GOLEM_URL.",
    )
    .usage("[command] [options]")
    .version(sdkVersion())
    .exitOverride()
    .enablePositionalOptions()
    .showHelpAfterError("Add --help for usage.")
    .addOption(launchOption("name", "<name>", "the extension's name"))
    .addOption(launchOption("tools", "<module:export>", "its tools"))
    .addOption(launchOption("provider", "<id=module:Class>", "its provider"))
    .addOption(launchOption("channel", "<id=module:Class>", "its channel"))
    .option("--detached", DETACHED)
    .addHelpText("after", examples("new my-tools", "dev", "--name pkg --tools ./src/index.ts:tools"));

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
    .option(
      "--template <template>",
      `one of ${listTemplates()
        .map(({ name }) => name)
        .join(", ")} (default: ${DEFAULT_TEMPLATE})`,
    )
    .option("--name <name>", "the package's name (default: the folder's)")
    .option("--sdk <spec>", "where npm gets golem-agent-sdk (default: where this copy came from)")
    .option("--no-install", "do not run npm install");
  command(
    "dev [dir...]",
    "chat with extensions under the embedded host, reloading on save",
    () => import("./commands/dev.js"),
    "dev",
    "dev . ../my-openai --model openai:gpt-4o-mini",
  )
    .option("--model <provider:model>", "answer with a provider of one of the extensions")
    .option("--port <port>", "the host's port (default: a free one)", readPort);
  command(
    "list [dir]",
    "show what the model will see",
    () => import("./commands/list.js"),
    "list",
    "list --json",
  ).option("--json", "print the registration");
  command(
    "call <tool> [key=value...]",
    "call a tool, with no host",
    () => import("./commands/call.js"),
    "call weather city=Lisbon",
    "call stock show --args '{\"id\": 7}'",
  )
    .option("--args <json>", "the arguments, as a JSON object")
    .option("--dir <dir>", "the extension's folder", ".");
  command(
    "start [dir...]",
    "keep extensions running against the host at GOLEM_URL",
    () => import("./commands/start.js"),
    "start",
    "start ./weather ./notes",
  ).option("--detached", DETACHED);
  command(
    "mcp [dir]",
    "serve the tools to an MCP client on standard input and output",
    () => import("./commands/mcp.js"),
    "mcp ./weather",
  );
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
  command("check [dir]", "test the package that users will get", () => import("./commands/check.js"), "check").option(
    "--registry <url>",
    REGISTRY,
  );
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
    .option("--registry <url>", REGISTRY);
  command(
    "install <spec>",
    "install an npm name, tarball, folder or git URL into ~/.golem",
    () => import("./commands/install.js"),
    "install @acme/golem-weather",
    "install . --force",
  )
    .option("--force", "replace an earlier install")
    .option("--registry <url>", REGISTRY);
  command(
    "uninstall <name>",
    "remove an extension that `golem install` made",
    () => import("./commands/uninstall.js"),
    "uninstall acme-golem-weather",
  );

  // Set last, since a command inherits the settings that its parent has when it is made.
  return program
    .helpCommand(true)
    .allowExcessArguments()
    .hook("preSubcommand", () => {
      if (Object.keys(program.opts()).length > 0)
        throw new UsageError("put a command's options after it. Add --help for usage.");
    })
    .action((flags: LaunchFlags) => (program.args[0] ? refuseCommand(program, program.args[0]) : launch(flags)));
}

function refuseHostCommand(word: string | undefined): void {
  if (!word || !HOST_COMMANDS.includes(word)) return;
  const here =
    word === "version"
      ? " For this one's version, use --version."
      : " To run extensions with no host, use `golem dev`.";
  throw new UsageError(
    `\`golem ${word}\` is a command of the Golem host, whose program is also called golem. This is the TypeScript SDK's.${here}`,
  );
}

function refuseCommand(program: Command, word: string): never {
  const names = program.commands.map((command) => command.name());
  throw new UsageError(`unknown command "${word}".${didYouMean(word, names) || " Add --help for the commands."}`);
}

function launchOption(key: keyof typeof LAUNCH_FLAGS, value: string, description: string): Option {
  return new Option(`--${key} ${value}`, `${description} (overrides package.json)`).argParser(
    (text: string, earlier: unknown) => {
      if (earlier !== undefined) throw new UsageError(`--${key} is given twice. An extension has one.`);
      if (text.startsWith("--")) throw new UsageError(`--${key} needs a value: ${value}.`);
      try {
        return LAUNCH_FLAGS[key](text, `--${key}`);
      } catch (error) {
        throw new UsageError((error as Error).message);
      }
    },
  );
}

function readPort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) < 65_536) return Number(text);
  throw new InvalidArgumentError("Use a number from 0 to 65535.");
}

function examples(...commands: string[]): string {
  return `\nExamples:\n${commands.map((command) => `  golem ${command}`).join("\n")}`;
}
