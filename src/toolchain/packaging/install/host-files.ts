import { join } from "node:path";
import { stringify } from "smol-toml";
import { quoted, unquoted } from "../../../core/util/shell.js";
import { BEGUN_FILE, LAUNCHER_FILE, PREVIOUS_LAUNCHER, UNDO_FILE, WRAPPER_FILE } from "../../../installed/layout.js";
import { formatEntrypoint } from "../../../start/manifest/entrypoint.js";
import type { Component, Manifest } from "../../../start/manifest/manifest.js";
import { MARKER_FILE } from "./layout.js";

/** The host insists on an entrypoint, which an extension of MCP servers or APIs alone does not have. */
const NO_CODE = "package.json:mcpServers";

/** What the host reads to list the extension. */
export function pyproject({ name, packageJson, tools, provider, channel }: Manifest): string {
  const component = (given?: Component) =>
    given && { id: wellFormed(given.id), entrypoint: formatEntrypoint(given.entrypoint) };
  const description = typeof packageJson.description === "string" ? wellFormed(packageJson.description) : "";
  const golem = {
    tools: tools ? formatEntrypoint(tools) : provider || channel ? undefined : NO_CODE,
    provider: component(provider),
    channel: component(channel),
  };
  return `${stringify({ project: { name, version: packageJson.version, description }, tool: { golem } }).trimEnd()}\n`;
}

/** TOML has no way to write half a surrogate pair. */
function wellFormed(text: string): string {
  return text.replace(/\p{Surrogate}/gu, "\ufffd");
}

type LauncherParts = Record<"name" | "folder" | "release" | "bin" | "node", string>;

/**
 * What the host runs as `.venv/bin/python`. All paths but `node` start at the extension's folder, which may be moved.
 * It uses only the shell's built-ins, since PATH may hold nothing, and prefixes its variables, since
 * one named like a setting would replace it.
 */
export function launcherScript({ name, folder, release, bin, node }: LauncherParts): string {
  const inRelease = (file: string): string => `"$golem_home"/${quoted(join(release, file))}`;
  return `#!/bin/sh
# Written by \`golem install\`. The host runs this as Python, and it becomes the Node.js process of the extension.
golem_home=$(CDPATH= cd -P -- "\${0%/*}/../.." && pwd) || exit 1

# The host put this folder first on PATH, where it would hide the system's python from tools.
golem_rest="$PATH:" golem_kept=
while [ -n "$golem_rest" ]; do
  golem_entry=\${golem_rest%%:*} golem_rest=\${golem_rest#*:}
  [ -z "$golem_entry" ] || [ "$golem_entry" -ef "$golem_home/.venv/bin" ] || golem_kept=\${golem_kept:+$golem_kept:}$golem_entry
done
PATH=$golem_kept

golem_node=${quoted(node)}
[ -x "$golem_node" ] || golem_node=$(command -v node) || {
  echo ${quoted(`${name}: cannot find Node.js. Put node on the host's PATH, or run: golem upgrade ${name}`)} >&2
  exit 127
}
# Tools and MCP servers that run node or npx need to find them too.
command -v node >/dev/null || PATH=\${PATH:+$PATH:}\${golem_node%/*}
export PATH

# This release has had its one start, and did not register, so the release before takes its place again.
if [ -f ${inRelease(BEGUN_FILE)} ] && [ -f ${inRelease(PREVIOUS_LAUNCHER)} ]; then
  "$golem_node" ${inRelease(UNDO_FILE)} || exit 1
  exec "$golem_home"/${LAUNCHER_FILE}
fi

# The host's arguments only repeat what package.json says.
cd -- "$golem_home"/${quoted(folder)} || exit 1
exec "$golem_node" ${inRelease(WRAPPER_FILE)} "$golem_home"/${quoted(bin)} --name ${quoted(name)}
`;
}

/** A folder that awaits its removal is known by this start of its launcher, so every release must keep it. */
export const REMOVAL_HEADER = `#!/bin/sh
# Written by \`golem uninstall\`, to delete this extension once its last process has ended.
`;

/**
 * The launcher of an extension that was uninstalled while it ran. Its files have to stay where that copy loads them
 * from, and the host runs this once it has ended. The copy may still write in its release, so that is moved to `kept`.
 */
export function removalScript(release: string, kept: string): string {
  return `${REMOVAL_HEADER}golem_home=$(CDPATH= cd -- "\${0%/*}/../.." && pwd) && [ -f "$golem_home/${MARKER_FILE}" ] || exit 1
PATH=/usr/bin:/bin:$PATH golem_hidden=\${golem_home%/*}/.golem-$$-removed
golem_release="$golem_home"/${quoted(release)} golem_kept=${quoted(kept)}
if [ -d "$golem_release" ]; then
  (umask 077 && mkdir -p -- "\${golem_kept%/*}") && rm -rf -- "$golem_kept" && mv -- "$golem_release" "$golem_kept" || exit 1
fi
mv -- "$golem_home" "$golem_hidden" && rm -rf -- "$golem_hidden"
`;
}

/** The release that a removal script will keep. Release 0.1.0 named none. */
export function releaseInRemoval(script: string): string | undefined {
  return /^golem_release="\$golem_home"\/'(release-\w+)'/m.exec(script)?.[1];
}

/** Reads a launcher of any format. */
export function pathsIn(launcher: string): Pick<LauncherParts, "folder" | "node" | "bin"> | undefined {
  const node = /^golem_node=('.*?')\n\[ -x /ms.exec(launcher)?.[1];
  const folder = /^cd -- "\$golem_home"\/('.*') \|\| exit 1$/m.exec(launcher)?.[1];
  const bin = /^exec .*"\$golem_home"\/('.*') --name /m.exec(launcher)?.[1];
  return node && folder && bin ? { node: unquoted(node), folder: unquoted(folder), bin: unquoted(bin) } : undefined;
}
