import { existsSync } from "node:fs";
import { join } from "node:path";
import { log } from "../../../api/log.js";
import { tellUser } from "../../../core/extension/stderr.js";
import { SetupError, UsageError } from "../../../core/protocol/errors.js";
import { withoutQuery } from "../../../features/openapi/config.js";
import { packageNameProblem } from "../../packaging/identity.js";
import type { Prepared } from "../../packaging/imports/import.js";
import type { Pairs } from "../../packaging/imports/server.js";
import type { Source } from "../../packaging/install/fetch.js";
import { extensionsFolder, hasMarker } from "../../packaging/install/layout.js";
import { packageNameOf, requireTemplate } from "../../packaging/scaffold/templates.js";
import { type InstallFlags, installAndReport } from "../terminal/installation.js";
import { withProgress } from "../terminal/style.js";

interface Flags extends InstallFlags {
  template?: string;
  mcp?: string | true;
  openapi?: string;
  name?: string;
  baseUrl?: string;
  env?: string[];
  header?: string[];
}

/** The flags that go only with some kinds of source. */
const GOES_WITH = {
  name: ["template", "mcp", "openapi"],
  baseUrl: ["openapi"],
  env: ["mcp"],
  header: ["mcp", "openapi"],
} as const;

export async function run(spec: string | undefined, args: string[], given: Flags): Promise<number> {
  refuseMixtures(spec, args, given);
  const { template, mcp, openapi, name, baseUrl, env, header, ...flags } = given;
  const options = { name, env: pairsOf(env, /=(.*)/s), headers: pairsOf(header, /:\s*(.*)/s) };
  const installImport = ({ imported, settings, warnings }: Prepared): Promise<unknown> => {
    for (const warning of warnings) log.warn(warning);
    return installAndReport({ imported }, { ...flags, settings });
  };
  if (openapi !== undefined) {
    const { prepareApi } = await import("../../packaging/imports/api.js");
    await installImport(
      await withProgress((progress) => {
        progress(`Reading ${withoutQuery(openapi)}`);
        return prepareApi(openapi, { ...options, baseUrl });
      }),
    );
    return 0;
  }
  if (mcp === undefined) {
    await installAndReport(spec === undefined ? templateSource(template as string, name) : { spec }, flags);
    return 0;
  }
  const { serversIn } = await import("../../packaging/imports/servers.js");
  const servers = serversIn(
    [mcp, spec, ...args].filter((word) => typeof word === "string"),
    options,
  );
  let status = 0;
  for (const { label, prepare } of servers) {
    try {
      const prepared = prepare();
      if (prepared) await installImport(prepared);
      else tellUser(`${label} is turned off in that file, so it was left out.`);
    } catch (error) {
      if (servers.length === 1 || !(error instanceof SetupError)) throw error;
      log.error(`${label}: ${error.message}`);
      status = 1;
    }
  }
  return status;
}

function refuseMixtures(spec: string | undefined, args: string[], flags: Flags): void {
  const kinds = (["template", "mcp", "openapi"] as const).filter((kind) => flags[kind] !== undefined);
  const all = [
    ...(spec !== undefined && flags.mcp === undefined ? ["a package"] : []),
    ...kinds.map((kind) => `--${kind}`),
  ];
  if (all.length === 0) throw new UsageError("name what to install: a package, or --template, --mcp or --openapi.");
  if (all.length > 1) throw new UsageError(`give ${all.slice(0, 2).join(" or ")}, and not both.`);
  if (args.length > 0 && flags.mcp === undefined)
    throw new UsageError(
      "name one package. To add an MCP server by its command, run: golem install --mcp -- <command>",
    );
  for (const [key, allowed] of Object.entries(GOES_WITH)) {
    if (flags[key as keyof Flags] === undefined || allowed.some((kind) => kinds.includes(kind))) continue;
    const flag = key.replace(/[A-Z]/, (letter) => `-${letter.toLowerCase()}`);
    throw new UsageError(`--${flag} goes with ${allowed.map((kind) => `--${kind}`).join(" or ")}.`);
  }
}

function pairsOf(given: string[] | undefined, separator: RegExp): Pairs | undefined {
  return given && Object.fromEntries(given.map((text) => text.split(separator, 2)));
}

/** Golem's own Python extensions have the names of some templates, such as golem-telegram. */
function templateSource(given: string, name: string | undefined): Source {
  const template = requireTemplate(given);
  const problem = name !== undefined && packageNameProblem(name);
  if (problem) throw new UsageError(problem);
  const usual = join(extensionsFolder(), packageNameOf(template));
  const isBeside = !hasMarker(usual) && (existsSync(usual) || hasMarker(`${usual}-ts`));
  return { template, name: name ?? (isBeside ? `${packageNameOf(template)}-ts` : undefined) };
}
