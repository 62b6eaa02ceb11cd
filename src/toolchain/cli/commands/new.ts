import { basename, resolve } from "node:path";
import { tellUser } from "../../../core/extension/stderr.js";
import { SetupError, UsageError } from "../../../core/protocol/errors.js";
import { quoted, shellWord } from "../../../core/util/shell.js";
import { packageNameProblem } from "../../packaging/identity.js";
import { npmOnline } from "../../packaging/npm.js";
import { folderProblem, scaffold } from "../../packaging/scaffold/scaffold.js";
import { DEFAULT_TEMPLATE, listTemplates, requireTemplate } from "../../packaging/scaffold/templates.js";
import { answered } from "../terminal/prompts.js";
import { isInteractive, withProgress } from "../terminal/style.js";

interface Choices {
  dir?: string;
  template?: string;
  name?: string;
}

export async function run(
  given: string | undefined,
  flags: Choices & { sdk?: string; install: boolean },
): Promise<number> {
  if (flags.template !== undefined) requireTemplate(flags.template);
  const occupied = given === undefined ? undefined : folderProblem(resolve(given));
  if (occupied) throw new SetupError(occupied);
  const known = { ...flags, dir: given };
  const { dir, template = DEFAULT_TEMPLATE, name: chosenName } = isInteractive() ? await askForTheRest(known) : known;
  if (dir === undefined) throw new UsageError("name the folder to create: golem new <dir>");
  const folder = resolve(dir);
  const name = chosenName ?? basename(folder);
  const problem = packageNameProblem(name);
  if (problem) throw new UsageError(`${problem} Choose another with --name.`);

  await scaffold({ folder, template, name, sdk: flags.sdk });
  if (flags.install) {
    await withProgress(async (progress) => {
      progress("Installing dependencies");
      await npmOnline(["install", "--include=dev"], { cwd: folder });
    }).catch((error: Error) => {
      throw new SetupError(
        `${error.message}\nThe project is in ${folder}. Run \`npm install\` there once that is mended.`,
      );
    });
  }
  const steps = [`cd ${pathForShell(dir)}`, ...(flags.install ? [] : ["npm install"]), "npm test", "npm run dev"];
  tellUser(`Created ${name} from the ${template} template. Next:\n${steps.map((step) => `  ${step}`).join("\n")}`);
  return 0;
}

async function askForTheRest(known: Choices): Promise<Choices> {
  const { select, text } = await import("@clack/prompts");
  const output = process.stderr;
  const ask = async (
    message: string,
    fallback: string,
    problemOf: (value: string) => string | undefined,
  ): Promise<string> =>
    answered<string>(
      await text({
        output,
        message,
        placeholder: fallback,
        defaultValue: fallback,
        validate: (value) => problemOf(value || fallback),
      }),
    );

  const dir = known.dir ?? (await ask("Which folder?", "my-extension", (value) => folderProblem(resolve(value))));
  const options = listTemplates().map(({ name, description }) => ({ value: name, hint: description }));
  const template = known.template ?? answered<string>(await select({ output, message: "Which template?", options }));
  const suggestion = basename(resolve(dir));
  const name =
    known.name ??
    (await ask(
      "The package's name?",
      packageNameProblem(suggestion) ? "my-extension" : suggestion,
      packageNameProblem,
    ));
  return { dir, template, name };
}

function pathForShell(path: string): string {
  return shellWord(path) === path && !path.startsWith("-") ? path : `-- ${quoted(path)}`;
}
