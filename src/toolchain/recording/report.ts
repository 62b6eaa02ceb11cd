import { existsSync } from "node:fs";
import { join } from "node:path";
import { projectStateRoot } from "../../core/environment/state-root.js";
import { folderNameOf } from "../../core/extension/state.js";
import { counted, listed, printable } from "../../core/util/text.js";
import { liveTools } from "../embedded-host/agent.js";
import type { EmbeddedHost } from "../embedded-host/host.js";
import type { Difference } from "./compare.js";
import type { Played, Stage } from "./play.js";
import { callsOf, isMocked, type Recording, textOf } from "./recording.js";
import type { SeenCall } from "./seen.js";

const LINES_SHOWN = 100;
const UNREACHED = /no running extension has a tool named ([\w-]+)/g;

interface Summary {
  calls: number;
  mocked: number;
  update: boolean | undefined;
  advice: string[];
}

export function describeDifferences(
  path: string,
  differences: Difference[],
  { calls, mocked, update, advice }: Summary,
): string {
  const unrun = mocked > 0 ? `. ${counted(mocked, "mocked call")} did not run` : "";
  if (differences.length === 0) return printable(`${path}: no differences in ${counted(calls, "call")}${unrun}`);
  const count = counted(differences.length, "difference");
  const blocks = differences.map(({ what, lines }) => {
    const more = lines.length > LINES_SHOWN ? [`  … ${counted(lines.length - LINES_SHOWN, "more line")}`] : [];
    return [`  ${what}`, ...[...lines.slice(0, LINES_SHOWN), ...more].map((line) => `    ${line}`)].join("\n");
  });
  const heading = `${path}: ${update ? `updated, with ${count}` : count} (- recorded, + now)`;
  return printable([heading, ...blocks, ...(advice.length > 0 ? [advice.join("\n")] : [])].join("\n\n"));
}

/** The extensions that a recording needs and that do not run, in words. */
export function missingFor(recording: Recording, host: EmbeddedHost): string | undefined {
  const offered = new Set(liveTools(host.agentContext()).map(({ name }) => name));
  const running = new Set(host.registrations.list().map(({ name }) => name));
  const played = new Set(callsOf(recording).flatMap((call) => (isMocked(recording, call) ? [] : call.tool)));
  const needed = Object.entries(recording.tools).filter(([name, tool]) => played.has(name) || tool.parameters);
  const gone = needed.filter(([name]) => !offered.has(name));
  const absent = new Set(gone.flatMap(([, { extension }]) => (extension && !running.has(extension) ? extension : [])));
  if (absent.size > 0) return listed([...absent].map((name) => `the extension ${name}`));
  // Format 1 names no extension, so only the absence of all its tools shows that one is missing.
  const isAllGone = gone.length > 0 && gone.length === needed.length && gone.every(([, tool]) => !tool.extension);
  return isAllGone ? `the extension that has ${listed(gone.map(([name]) => name))}` : undefined;
}

/** The same for those that a tool has tried to call, as far as its result shows. */
export function missingIn(played: Played): string | undefined {
  const toolsIn = (text: string): string[] => [...text.matchAll(UNREACHED)].map(([, name]) => name as string);
  const names = [...played].flatMap(([call, { text }]) =>
    toolsIn(text).filter((name) => !toolsIn(textOf(call.result)).includes(name)),
  );
  return names.length > 0 ? `the extension that has ${listed([...new Set(names)])}` : undefined;
}

/** What to do about differences, and the causes that are not a change in the code. */
export function adviceFor(recording: Recording, played: Played, { host: { folders }, howToAdd }: Stage): string[] {
  const advice = ['Accept a change with `golem replay --update`. Mark a result that varies with "varies" in the file.'];
  const isUnplaced = ({ name, definition }: SeenCall): boolean =>
    !definition && Object.hasOwn(recording.tools, name) && !recording.tools[name]?.extension;
  if ([...played.values()].some(isUnplaced))
    advice.unshift(`A tool that is gone may be another extension's. ${howToAdd}`);
  const keepsData = [...folders].some(([name, { folder }]) =>
    existsSync(join(projectStateRoot(folder), folderNameOf(name), "data")),
  );
  if (keepsData) {
    advice.push(
      "`golem dev` keeps its data in .golem/, and a replay does not start from that. If a result relied on earlier data, record again with GOLEM_STATE_DIR set to an empty folder.",
    );
  }
  const running = callsOf(recording).filter((call) => !isMocked(recording, call));
  if (running.some((call) => textOf(call.arguments).includes("[secret]")))
    advice.push(
      'A secret in a call\'s arguments is sent as [secret]. If the tool needs the real one, give it "mock": true.',
    );
  return advice;
}
