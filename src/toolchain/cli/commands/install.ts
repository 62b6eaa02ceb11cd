import { existsSync } from "node:fs";
import { join } from "node:path";
import { log } from "../../../api/log.js";
import { tellUser } from "../../../core/extension/stderr.js";
import { SetupError, UsageError } from "../../../core/protocol/errors.js";
import { packageNameProblem } from "../../packaging/identity.js";
import type { Prepared } from "../../packaging/imports/import.js";
import type { Pairs } from "../../packaging/imports/server.js";
import type { Source } from "../../packaging/install/fetch.js";
import { extensionsFolder, hasMarker } from "../../packaging/install/layout.js";
import { packageNameOf, requireTemplate } from "../../packaging/scaffold/templates.js";
import { type InstallFlags, type InstallReport, installAndReport } from "../terminal/installation.js";
import { printJson, withProgress } from "../terminal/style.js";

interface Flags extends InstallFlags {
  template?: string;
  mcp?: string | true;
  openapi?: string;
  name?: string;
  baseUrl?: string;
  env?: string[];
  header?: string[];
  json?: boolean;
}

/** The flags that go only with some kinds of source. */
const GOES_WITH = {
  name: ["template", "mcp", "openapi"],
  baseUrl: ["openapi"],
  env: ["mcp"],
  header: ["mcp", "openapi"],
} as const;

/** A config file gives several. */
interface Wanted {
  label: string;
  /** Gives nothing for a server that is turned off. */
  prepare(): Promise<Ready | undefined> | Ready | undefined;
}

type Ready = Partial<Omit<Prepared, "source">> & { source: Source };

export async function run(spec: string | undefined, args: string[], given: Flags): Promise<number> {
  refuseMixtures(spec, args, given);
  const { force, registry, trial, json } = given;
  const all = await wantedBy(spec, args, given);
  const results: (InstallReport | { name: string; error: string })[] = [];
  for (const { label, prepare } of all) {
    try {
      const { source, settings, warnings = [] } = (await prepare()) ?? {};
      for (const warning of warnings) log.warn(warning);
      if (source) results.push(await installAndReport(source, { force, registry, trial, settings }));
      else tellUser(`${label} is turned off in that file, so it was left out.`);
    } catch (error) {
      if (all.length === 1 || !(error instanceof SetupError)) throw error;
      log.error(error.message.startsWith(label) ? error.message : `${label}: ${error.message}`);
      results.push({ name: label, error: error.message });
    }
  }
  if (json) await printJson({ extensions: results });
  return results.some((result) => "error" in result) ? 1 : 0;
}

async function wantedBy(spec: string | undefined, args: string[], flags: Flags): Promise<Wanted[]> {
  const { template, mcp, openapi, name, baseUrl, env, header } = flags;
  const options = { name, env: pairsOf(env, /=(.*)/s), headers: pairsOf(header, /:\s*(.*)/s) };
  if (mcp !== undefined) {
    const { serversIn } = await import("../../packaging/imports/servers.js");
    return serversIn(
      [mcp, spec, ...args].filter((word) => typeof word === "string"),
      options,
    );
  }
  async function prepare(): Promise<Ready> {
    if (openapi === undefined)
      return { source: spec === undefined ? templateSource(template as string, name) : { spec } };
    const { prepareApi } = await import("../../packaging/imports/api.js");
    return withProgress((progress) => {
      progress("Reading its document");
      return prepareApi(openapi, { ...options, baseUrl });
    });
  }
  return [{ label: "", prepare }];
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
