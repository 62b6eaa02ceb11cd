import { readFileSync, realpathSync } from "node:fs";
import type { Debugger, Session } from "node:inspector";
import { SourceMap, type SourceMapping } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { PreparedModules } from "../../../start/modules/prepare.js";

/** Pauses at the first statement of the author's to run. Node's own `--inspect-brk` would pause at the first of ours. */
export function breakOnEntry(session: Session, { packages }: PreparedModules): void {
  const mapped = new Set(
    [...packages.values()].flatMap(({ folder, record }) =>
      Object.keys(record.outputs).flatMap((name) => (name.endsWith(".map") ? [join(realpathSync(folder), name)] : [])),
    ),
  );
  const breakpoints: string[] = [];
  session.connect();
  session.on("Debugger.scriptParsed", ({ params: { scriptId, url } }) => {
    const mapFile = `${url.startsWith("file:") ? fileURLToPath(url) : url}.map`;
    if (!mapped.has(mapFile)) return;
    for (const location of firstStatements(session, scriptId, mapFile))
      session.post("Debugger.setBreakpoint", { location }, (error, set) => error || breakpoints.push(set.breakpointId));
  });
  session.once("Debugger.paused", () => {
    mapped.clear();
    for (const breakpointId of breakpoints) session.post("Debugger.removeBreakpoint", { breakpointId });
    // Not while the session is still delivering this event.
    setImmediate(() => session.disconnect());
  });
  session.post("Debugger.enable");
}

/**
 * The first place to pause at a script's top level. V8 answers for the function at a position, so those that the script
 * begins with come first. A session on the same thread gets its answers at once.
 */
function firstStatements(session: Session, scriptId: string, mapFile: string): Debugger.Location[] {
  const map = readMap(mapFile);
  // The compiler's own lines have no place in the source.
  const isAuthors = ({ lineNumber, columnNumber = 0 }: Debugger.Location): boolean =>
    (map?.findEntry(lineNumber, columnNumber) as SourceMapping | undefined)?.generatedLine === lineNumber;
  const firsts: Debugger.Location[] = [];
  for (let start = { scriptId, lineNumber: 0, columnNumber: 0 }; ; ) {
    let places: Debugger.Location[] = [];
    session.post("Debugger.getPossibleBreakpoints", { start, restrictToFunction: true }, (error, found) => {
      if (!error) places = found.locations;
    });
    const last = places.at(-1);
    if (!last || last.lineNumber < start.lineNumber) return firsts;
    firsts.push(...places.filter(isAuthors).slice(0, 1));
    start = { scriptId, lineNumber: last.lineNumber + 1, columnNumber: 0 };
  }
}

/** A published package may have left its maps out. */
function readMap(file: string): SourceMap | undefined {
  try {
    return new SourceMap(JSON.parse(readFileSync(file, "utf8")));
  } catch {
    return undefined;
  }
}
