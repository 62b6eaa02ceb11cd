import { PassThrough } from "node:stream";
import type { Catalog } from "../../core/catalog/catalog.js";
import { descriptionOf } from "../../core/catalog/resolve.js";
import type { Extension } from "../../core/extension/extension.js";
import type { Registration } from "../../core/protocol/wire.js";
import { onEachLine } from "../../core/util/lines.js";
import type { Report, UnlistedTool } from "./reports.js";

type Send = (report: Report) => void;

/** Passes on what the host cannot see of an extension. `catalogOf` is asked only once the code has loaded. */
export function reportState({ events, secrets, schedules }: Extension, catalogOf: () => Catalog, send: Send): void {
  function sendSchedules(): void {
    const all = [...schedules.values()].map(({ name, cron, timeZone, nextAfter }) => ({
      ...{ name, cron, timeZone },
      nextAt: nextAfter(Date.now()),
    }));
    send({ event: "schedules", schedules: all });
  }
  let sent = "[]";
  events
    .on("tool-warning", (tool, text) => send({ event: "tool-warning", tool, text: secrets.redact(text) }))
    .on("source-failed", (name, message) => send({ event: "source", name, problem: secrets.redact(message) }))
    .on("health", (part, name) => {
      if (part === "server") send({ event: "source", name });
      if (part === "schedule") sendSchedules();
    })
    .once("registered", sendSchedules)
    .on("registered", (registration) => {
      const tools = unlistedIn(catalogOf(), registration);
      // A description that changes is registered twice a second, and an API may have thousands of tools.
      const text = JSON.stringify(tools);
      if (text !== sent) send({ event: "unlisted-tools", tools });
      sent = text;
    });
}

function unlistedIn(catalog: Catalog, { tools = [] }: Registration): UnlistedTool[] {
  const listed = new Set(tools.map(({ name }) => name));
  const usable = new Set(catalog.usable());
  return catalog.allNames().flatMap((name) => {
    const tool = catalog.get(name);
    if (!tool || listed.has(name)) return [];
    const { search, options } = tool;
    const obstacle = !usable.has(tool) ? "off" : search === undefined ? "size" : undefined;
    return { name, description: descriptionOf(tool), id: options.source?.tool, search, obstacle };
  });
}

/** For a channel, whose standard output is the terminal itself and so passes the supervisor by. */
export function reportStdout({ secrets }: Extension, send: Send): void {
  const copy = new PassThrough();
  onEachLine(copy, (line) => send({ event: "printed", line: secrets.redact(line) }));
  const write = process.stdout.write.bind(process.stdout);
  process.stdout.write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
    const hasRoom = write(chunk, ...(rest as []));
    copy.write(chunk);
    return hasRoom;
  };
}
