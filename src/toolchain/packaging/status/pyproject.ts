import { basename, join } from "node:path";
import { parse } from "smol-toml";
import { valueAt } from "../../../core/environment/host-conf.js";
import { readText } from "../../../core/environment/package-json.js";
import { describeThrown } from "../../../core/util/thrown.js";
import { PYPROJECT_FILE } from "../../../installed/layout.js";
import type { ExtensionReport } from "./extension-status.js";

/** What the host reads of any extension, in Python or not. The names of its tools are not there. */
export function inspectPyproject(folder: string): ExtensionReport & { provider?: { id: string; entrypoint: string } } {
  const file = join(folder, PYPROJECT_FILE);
  const invalid = (reason: string): ExtensionReport => ({
    status: {},
    problems: [
      {
        problem: `${file} ${reason}, which can stop the host from starting.`,
        fix: "Install the extension again, or move its folder away.",
      },
    ],
  });
  let document: unknown;
  try {
    const text = readText(file);
    if (text === undefined) return invalid("is missing");
    document = parse(text);
  } catch (error) {
    return invalid(`cannot be read (${describeThrown(error).split("\n", 1)[0]})`);
  }
  const text = (...keys: string[]): string | undefined => {
    const value = valueAt(document, ...keys);
    return typeof value === "string" && value.trim() ? value.trim() : undefined;
  };
  const version = text("project", "version");
  const [tools, provider, channel] = [["tools"], ["provider", "id"], ["channel", "id"]].map((keys) =>
    text("tool", "golem", ...keys),
  );
  if (text("project", "name") !== basename(folder)) return invalid("does not have its folder's name");
  if (!version) return invalid("has no version");
  if (!(tools || provider || channel)) return invalid("names no tools, provider or channel");
  const providers = provider ? [{ id: provider, routes: null }] : [];
  const entrypoint = text("tool", "golem", "provider", "entrypoint") ?? "";
  return {
    status: { version, tools: tools ? null : [], providers, channels: channel ? [channel] : [] },
    problems: [],
    provider: provider ? { id: provider, entrypoint } : undefined,
  };
}
