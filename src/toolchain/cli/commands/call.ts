import type { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { Result } from "../../../core/call/call.js";
import { Call } from "../../../core/call/call.js";
import { directCaller } from "../../../core/call/caller.js";
import { dispatch } from "../../../core/call/dispatch.js";
import { requiresStdin } from "../../../core/call/stdin.js";
import { type CallHandler, startRun } from "../../../core/call/tool-run.js";
import { definitionOf, type ListedTool } from "../../../core/catalog/resolve.js";
import type { Extension } from "../../../core/extension/extension.js";
import { tellUser } from "../../../core/extension/stderr.js";
import type { Person } from "../../../core/person/person.js";
import { jsonOf, parseArguments, parseWithDigits } from "../../../core/protocol/digits.js";
import { ToolError, UsageError } from "../../../core/protocol/errors.js";
import { isObject, isPlainObject, type JsonObject, parseJson } from "../../../core/protocol/json.js";
import { propertiesOf } from "../../../core/schema/walk.js";
import { writeAndWait } from "../../../core/streams/pipe.js";
import { didYouMean, editDistance } from "../../../core/util/nearest.js";
import { printable, shorten } from "../../../core/util/text.js";
import { personInChats } from "../../../host/person/person.js";
import type { ProcessOptions } from "../../../start/process/own-process.js";
import type { Started } from "../../../start/start.js";
import { settleTools } from "../../../start/start.js";
import { argumentsFromWords } from "../../embedded-host/key-values.js";
import type { InspectFlags } from "../inspect.js";
import { inChildProcess, type Output } from "../isolate.js";
import { oneAtATime, plainQuestion, terminalApproval, terminalUser } from "../terminal/person.js";
import { say } from "../terminal/style.js";
import { toolHelp, toolList, usageLine } from "../tool-help.js";
import { withExtension } from "../with-extension.js";

/** A name has at most 63 characters. */
const NAME_WORDS = 32;

type Options = { args?: string; dir: string; help?: boolean } & InspectFlags;

export function run(first: string, rest: string[], { args: json, dir, help, ...flags }: Options): Promise<number> {
  const words = [first, ...rest];
  if (help)
    return inChildProcess((output) =>
      withExtension(dir, { purpose: "look" }, (started) => showHelp(started, words, output)),
    );
  const given = json === undefined ? {} : parseWithDigits(json);
  if (!isPlainObject(given)) throw new UsageError(`--args must be a JSON object, such as '{"city": "Lisbon"}'.`);
  const command = (output: Output, debug: ProcessOptions["debug"]): Promise<number> =>
    withExtension(dir, { purpose: "call", person: personAtTerminal, debug }, async (started) => {
      try {
        const found = await findTool(started, words);
        const tool = started.catalog.find(found.name);
        // Read as a model's would be, since only some tools keep the digits of a long number.
        const args = parseArguments(jsonOf(readWords(found.rest, tool, given))) as JsonObject;
        return await call(started, tool, args, output);
      } catch (error) {
        if (!(error instanceof ToolError)) throw error;
        tellUser(`error: ${error.message}`);
        return 1;
      }
    });
  return inChildProcess(command, flags);
}

/** A name may be a tool's, a group's, both or neither. */
async function showHelp(started: Started, words: string[], output: Output): Promise<number> {
  const { catalog } = started;
  const { name } = await findTool(started, words);
  const tool = catalog.get(name);
  const all = catalog.surface();
  const group = all.filter((other) => other.name.startsWith(`${name}_`));
  if (!tool && group.length === 0) {
    const hint = didYouMean(name, catalog.allNames());
    tellUser(`error: unknown tool: ${shorten(name, 100)}.${hint || `\n${toolList(all)}`}`);
    return 1;
  }
  const sections = [tool && toolHelp(definitionOf(tool)), group.length > 0 && toolList(group)];
  output.write(`${printable(sections.filter(Boolean).join("\n\n"))}\n`);
  return 0;
}

function readWords(words: string[], tool: ListedTool, given: JsonObject): JsonObject {
  if (words.length === 0) return given;
  const { parameters } = tool;
  const object = parseJson(words[0] ?? "");
  const names = Object.keys(propertiesOf(parameters));
  if (isObject(object) && (names.length === 0 || Object.keys(object).some((key) => names.includes(key))))
    throw new UsageError("put --args before a JSON object of arguments, or name the argument that it is the value of.");
  try {
    return argumentsFromWords(words, parameters, given);
  } catch (error) {
    throw new UsageError(`${(error as Error).message}\n${usageLine(tool)}`);
  }
}

async function call({ catalog }: Started, tool: ListedTool, args: JsonObject, output: Output): Promise<number> {
  const { streams, format } = tool.options;
  const wantsOurStdin = streams?.stdin && !("stdin" in args) && (!process.stdin.isTTY || requiresStdin(streams));
  const options = { stdin: wantsOurStdin ? process.stdin : undefined };
  const handle: CallHandler = (given, request) =>
    dispatch(new Call(catalog, tool.name, given, { ...request, wantsText: true }));
  const running = startRun<Result>(handle, args, options, { caller: directCaller("cli") });
  const copies = [copy(running.stdout, output), copy(running.stderr, process.stderr)];
  const { value, text: whole = "", note } = await running.wait().finally(() => Promise.allSettled(copies));
  // A pipe gets only the body.
  const text = note ? whole.slice(0, -note.length - 1) : whole;
  const [endsMidLine] = await Promise.all(copies);
  if (value === undefined && streams?.stdout && !format) return 0;
  output.write(`${endsMidLine ? "\n" : ""}${printable(text)}${text.endsWith("\n") ? "" : "\n"}`);
  if (note) tellUser(printable(note));
  return 0;
}

/** Bytes go to a pipe as they are, and to a terminal as harmless text. Gives whether the last line is unfinished. */
async function copy(source: Readable, target: Writable & { isTTY?: boolean }): Promise<boolean> {
  const decoder = new TextDecoder();
  let endsMidLine = false;
  try {
    for await (const chunk of source) {
      endsMidLine = chunk.at(-1) !== 0x0a;
      await writeAndWait(
        target,
        target.isTTY ? Buffer.from(printable(decoder.decode(chunk, { stream: true }))) : chunk,
      );
    }
  } catch (error) {
    throw new ToolError(`an output of the tool failed: ${(error as Error).message}`);
  }
  return endsMidLine;
}

function personAtTerminal(extension: Extension): Person {
  const question = oneAtATime(plainQuestion);
  return personInChats(extension, { approve: terminalApproval(question), deliver: terminalUser(question, say) });
}

/** The leading words name the tool, so `stock show 7` calls `stock_show`. The name may be one that no tool has. */
async function findTool(started: Started, words: string[]): Promise<{ name: string; rest: string[] }> {
  const { catalog } = started;
  const firstPair = words.findIndex((word, index) => index > 0 && word.includes("="));
  const leading = words.slice(0, firstPair === -1 ? undefined : firstPair).slice(0, NAME_WORDS);
  const names = leading.map((_, last) => leading.slice(0, last + 1).join("_"));
  // What follows a search is its query, though `api_search repos` may also spell a tool's name.
  const longest = (): number =>
    catalog.get(names[0] as string)?.offers ? 0 : names.findLastIndex((name) => catalog.has(name));
  // A slow MCP server is worth waiting for only while the tool has not turned up.
  const settled = settleTools(started).then(() => true);
  while (longest() === -1 && !(await Promise.race([settled, sleep(20, false)])));
  const last = longest() === -1 ? likeliest(names, catalog.allNames()) : longest();
  return { name: names[last] as string, rest: words.slice(last + 1) };
}

/** Where a wrong name ends and its values begin: after a group's name and one more word, or nearest to a tool's. */
function likeliest(names: string[], tools: string[]): number {
  const group = names.findLastIndex((name) => tools.some((tool) => tool.startsWith(`${name}_`)));
  if (group !== -1) return Math.min(group + 1, names.length - 1);
  const distances = names.map((name) => Math.min(...tools.map((tool) => editDistance(name.slice(0, 200), tool))));
  return distances.indexOf(Math.min(...distances));
}
