import { existsSync } from "node:fs";
import { join } from "node:path";
import { projectStateRoot } from "../../core/environment/state-root.js";
import { folderNameOf } from "../../core/extension/state.js";
import { counted, printable } from "../../core/util/text.js";
import type { EmbeddedHost } from "../embedded-host/host.js";
import type { Difference } from "./compare.js";
import { callsOf, isMocked, type Recording, textOf } from "./recording.js";

const LINES_SHOWN = 100;

interface Summary {
  calls: number;
  update: boolean | undefined;
  advice: string[];
}

export function describeDifferences(
  path: string,
  differences: Difference[],
  { calls, update, advice }: Summary,
): string {
  if (differences.length === 0) return printable(`${path}: no differences in ${counted(calls, "call")}`);
  const count = counted(differences.length, "difference");
  const blocks = differences.map(({ what, lines }) => {
    const more = lines.length > LINES_SHOWN ? [`  … ${counted(lines.length - LINES_SHOWN, "more line")}`] : [];
    return [`  ${what}`, ...[...lines.slice(0, LINES_SHOWN), ...more].map((line) => `    ${line}`)].join("\n");
  });
  const heading = `${path}: ${update ? `updated, with ${count}` : count} (- recorded, + now)`;
  return printable([heading, ...blocks, ...(advice.length > 0 ? [advice.join("\n")] : [])].join("\n\n"));
}

/** What to do about differences, and the causes that are not a change in the code. */
export function adviceFor(recording: Recording, { folders }: EmbeddedHost): string[] {
  const advice = ['Accept a change with `golem replay --update`. Mark a result that varies with "varies" in the file.'];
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
