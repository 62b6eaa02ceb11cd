import { Command, CommanderError, Option } from "commander";
import { sdkVersion } from "../../core/environment/own-package.js";
import { UsageError } from "../../core/protocol/errors.js";
import { didYouMean } from "../../core/util/nearest.js";
import { launch } from "../../start/launch.js";
import type { LaunchFlags } from "../../start/launch-flags.js";
import { LAUNCH_FLAGS } from "../../start/launch-flags.js";
import { handOverToOwnCopy } from "../../start/own-copy.js";
import { exit } from "../../start/process/exit.js";
import { addCommands, DETACHED, examples, withDebugPorts } from "./commands.js";

const HOST_COMMANDS = ["serve", "extension", "version"];

export async function runProgram(): Promise<void> {
  try {
    const args = process.argv.slice(2);
    if (HOST_COMMANDS.includes(args[0] ?? "")) await (await import("./host-program.js")).runHostProgram(args);
    else await createProgram().parseAsync(withDebugPorts(args), { from: "user" });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    await exit(error.exitCode === 0 ? 0 : 2);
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

  addCommands(program);

  // Set last, since a command inherits the settings that its parent has when it is made.
  return program
    .helpCommand(true)
    .allowExcessArguments()
    .hook("preSubcommand", () => {
      if (Object.keys(program.opts()).length > 0)
        throw new UsageError("put a command's options after it. Add --help for usage.");
    })
    .hook("preAction", async (_program, command) => {
      const folder = command === program ? program.args.length === 0 && "." : extensionFolderOf(command);
      if (folder) await handOverToOwnCopy(folder);
    })
    .action((flags: LaunchFlags) => (program.args[0] ? refuseCommand(program, program.args[0]) : launch(flags)));
}

/** The folder of the extension whose code a command runs, or of the first of several. */
function extensionFolderOf(command: Command): string | undefined {
  if (["dev", "start", "list", "mcp"].includes(command.name())) return command.args[0] ?? ".";
  const { dir = "." } = command.opts();
  return ["call", "replay"].includes(command.name()) ? [dir].flat()[0] : undefined;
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
