import type { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { Call } from "../../../runtime/call/call.js";
import { directCaller } from "../../../runtime/call/caller.js";
import { type Answer, dispatch } from "../../../runtime/call/dispatch.js";
import { requiresStdin } from "../../../runtime/call/stdin.js";
import { type CallHandler, startRun } from "../../../runtime/call/tool-run.js";
import type { ListedTool } from "../../../runtime/catalog/resolve.js";
import { runningExtension } from "../../../runtime/extension/extension.js";
import { tellUser } from "../../../runtime/extension/log.js";
import { terminalPrompt } from "../../../runtime/extension/prompts.js";
import { type LoadedExtension, settleTools } from "../../../runtime/lifecycle/load.js";
import { ToolError } from "../../../runtime/protocol/errors.js";
import { isObject, type JsonObject, parseJson } from "../../../runtime/protocol/json.js";
import { writeAndWait } from "../../../runtime/streams/pipe.js";
import { printable } from "../../../runtime/util/text.js";
import { argumentsFromPairs } from "../../host/key-values.js";
import { inChildProcess, type Output } from "../isolate.js";
import { terminalApproval } from "../terminal/approval.js";
import { oneAtATime, plainQuestion } from "../terminal/questions.js";
import { say } from "../terminal/style.js";
import { terminalUser } from "../terminal/user.js";
import { UsageError } from "../usage.js";
import { withExtension } from "../with-extension.js";

export function run(
  first: string,
  rest: string[],
  { args: json, dir }: { args?: string; dir: string },
): Promise<number> {
  const given = json === undefined ? {} : parseJson(json);
  if (!isObject(given)) throw new UsageError(`--args must be a JSON object, such as '{"city": "Lisbon"}'.`);
  return inChildProcess(dir, (output) => {
    useTerminal();
    return withExtension(dir, "call", async (extension) => {
      try {
        const { name, pairs } = await findTool(extension, [first, ...rest]);
        const tool = extension.catalog.find(name);
        const args = { ...given, ...readPairs(pairs, tool) };
        return await call(extension, tool, args, output);
      } catch (error) {
        if (!(error instanceof ToolError)) throw error;
        tellUser(`error: ${error.message}`);
        return 1;
      }
    });
  });
}

/** The leading words name the tool, so `stock show id=7` calls `stock_show`. */
async function findTool(extension: LoadedExtension, words: string[]): Promise<{ name: string; pairs: string[] }> {
  const { catalog } = extension;
  const firstPair = words.findIndex((word, index) => index > 0 && word.includes("="));
  const names = words
    .slice(0, firstPair === -1 ? undefined : firstPair)
    .map((_, last) => words.slice(0, last + 1).join("_"));
  const longest = (): number => names.findLastIndex((name) => catalog.has(name));
  // A slow MCP server is worth waiting for only while the tool has not turned up.
  const settled = settleTools(extension).then(() => true);
  while (longest() === -1 && !(await Promise.race([settled, sleep(20, false)])));
  const last = longest() === -1 ? names.length - 1 : longest();
  return { name: names[last] as string, pairs: words.slice(last + 1) };
}

function readPairs(pairs: string[], { parameters }: ListedTool): JsonObject {
  if (isObject(parseJson(pairs[0] ?? ""))) throw new UsageError("put --args before a JSON object of arguments.");
  try {
    return argumentsFromPairs(pairs, parameters);
  } catch (error) {
    throw new UsageError((error as Error).message);
  }
}

async function call({ catalog }: LoadedExtension, tool: ListedTool, args: JsonObject, output: Output): Promise<number> {
  const { streams, format } = tool.options;
  const wantsOurStdin = streams?.stdin && !("stdin" in args) && (!process.stdin.isTTY || requiresStdin(streams));
  const options = { stdin: wantsOurStdin ? process.stdin : undefined };
  const handle: CallHandler = (given, request) =>
    dispatch(new Call(catalog, tool.name, given, { ...request, wantsText: true }));
  const running = startRun<Answer>(handle, args, options, { caller: directCaller("cli") });
  const copies = [copy(running.stdout, output), copy(running.stderr, process.stderr)];
  const { value, text } = await running.wait().finally(() => Promise.allSettled(copies));
  const [endsMidLine] = await Promise.all(copies);
  if (value === undefined && streams?.stdout && !format) return 0;
  output.write(`${endsMidLine ? "\n" : ""}${printable(text)}${text.endsWith("\n") ? "" : "\n"}`);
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

function useTerminal(): void {
  const question = oneAtATime(plainQuestion);
  const ask = terminalApproval(question);
  runningExtension.askTerminal = (asked) => ask({ ...terminalPrompt(asked), signal: asked.signal });
  runningExtension.standIn = { isNeeded: async () => true, deliver: terminalUser(question, say) };
}
