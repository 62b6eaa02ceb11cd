import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { extension, ROOT, temporaryFolder, withPackages, write } from "./project.js";

const TOOLS = `
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { dataDir, tool, toolset, user } from "golem-agent-sdk";

const ran = (name: string) => appendFileSync("ran.txt", name + "\\n");

/** Give an item's price. */
function price(item: string) {
  ran("price");
  if (item === "unicorn") throw new Error("we have no unicorn");
  return { item, cents: 250, tags: ["fresh", "local"] };
}
/** Add a line to the list. */
function note(text: string) {
  appendFileSync(dataDir("list.txt"), text + "\\n");
  return readFileSync(dataDir("list.txt"), "utf8");
}
/** Say it again. */
const echo = (text: string) => text;
/** Look up an order. */
const order = (id: bigint) => "order " + id;
/** Show the settings. */
const settings = () => ({ key: process.env.SHOP_KEY, basic: btoa("ann:" + process.env.SHOP_KEY), folder: process.cwd() });
/** Give a receipt. */
const receipt = () => ({ lines: [{ id: Math.random(), cents: 250 }], took: "took " + process.pid + " ms" });
/** Whether a file is there. */
const exists = (path: string) => existsSync(path);
/** Order a shirt. */
const shirt = async () => "size " + (await user.ask("Which size?", { choices: ["s", "m"] }));
/** Send a mail. */
function mail(to: string) {
  ran("mail");
  return "sent to " + to;
}
const refund = tool({ name: "refund", input: { type: "object" }, permission: "ask", run: () => "refunded" });
const long = tool({ name: "long", input: { type: "object" }, maxResult: 400, run: () => "word ".repeat(500) });

export const tools = [price, note, echo, order, settings, receipt, exists, shirt, refund, long, toolset([mail], { search: "post" })];
`;

/** A message holds the model's calls as `[[name, arguments], …]`. */
const PUPPET = `
import { Provider } from "golem-agent-sdk";

export class Puppet extends Provider {
  chat(_model, messages) {
    const { role, content } = messages.at(-1);
    if (content.endsWith("break down")) throw new Error("the model broke down");
    if (role === "tool" || !content.startsWith("[")) return { content: "Done." };
    const calls = JSON.parse(content).map(([name, text], at) => ({ id: "c" + at, type: "function", function: { name, arguments: text } }));
    return { content: "One moment.", tool_calls: calls };
  }
}
`;

/** `changes` are replacements in its source. */
export function shop(changes = {}, files = {}) {
  const source = Object.entries(changes).reduce((text, [old, now]) => text.replace(old, now), TOOLS);
  const golem = { env: { SHOP_KEY: { required: true, secret: true } } };
  return withPackages(extension(source, { name: "shop", golem, files }), ["golem-agent-sdk"]);
}

export function provider(source = PUPPET) {
  const golem = { tools: undefined, provider: { id: "puppet", entrypoint: "./index.ts:Puppet" } };
  return withPackages(extension(source, { name: "puppet", golem }), ["golem-agent-sdk"]);
}

export const readJson = (file) => JSON.parse(readFileSync(file, "utf8"));

/** Each list of calls is a turn of one round. */
export function recordingOf(turns, tools = {}) {
  const turnOf = (calls) => ({ conversation: "dev", channel: "dev", user: "Go.", rounds: [{ calls }], reply: "Done." });
  return { format: 1, tools, turns: turns.map(turnOf) };
}

// It stands for the files that users have, so it is never made again.
export const FIXTURE = join(ROOT, "test/fixtures/recording-format-1.json");
export const fileOf = (content) => join(write(temporaryFolder(), { "r.json": content }), "r.json");
export const TEA = { item: "tea", cents: 250, tags: ["fresh", "local"] };

/** Tools that note in a file that they ran, which `ranIn` reads. */
export const ERRANDS = `import { appendFileSync } from "node:fs";
import { type ToolContext, tool, user } from "golem-agent-sdk";
const note = (text: string) => appendFileSync("ran.txt", text + " ");
const erase = tool({ name: "erase", permission: "ask", run: (name: string) => note(name) });
const mail = tool({ name: "mail", run: () => note("mail") });
const both = async () => (await Promise.allSettled(["a", "b"].map((name) => erase.call({ name })))).map(({ status }) => status);
const confirmBoth = () => Promise.all(["a", "b"].map(async (name) => (await user.confirm(name + "?")) && note(name))).then(() => {});
const hang = ({ signal }: ToolContext) => new Promise((resolve) => (note("hang"), signal.addEventListener("abort", resolve)));
export const tools = { erase, mail, both, confirmBoth, hang, notify: () => mail.call() };`;

export const ranIn = (folder) =>
  existsSync(join(folder, "ran.txt")) ? readFileSync(join(folder, "ran.txt"), "utf8") : "";

export const callsIn = ({ turns }) => turns.flatMap(({ rounds }) => rounds.flatMap(({ calls }) => calls));

/** Tools whose results show all that has been done before them, and in what order. */
export const DIARY = `import { model, type ToolContext, tool, user } from "golem-agent-sdk";
const lines: string[] = [];
const note = (text: string) => (lines.push(text), lines.join(" "));
const erase = tool({ name: "erase", permission: "ask", run: (name: string) => note("-" + name) });
/** @background */
const tidy = async (names: string[]) => (await Promise.allSettled(names.map((name) => erase.call({ name })))).map(({ status }) => status);
const greet = async (timeout = 60_000) => (note("hello"), note(String(await user.ask("Name?", { timeout }))));
const muse = async () => note(await model.ask("Why?"));
const hang = ({ signal }: ToolContext) => new Promise((resolve) => (note("hang"), signal.addEventListener("abort", resolve)));
/** @background */
const linger = (context: ToolContext) => hang(context);
export const tools = { note, erase, tidy, greet, muse, hang, linger };`;

export const ORDER_FIXTURE = join(ROOT, "test/fixtures/recording-format-2-order.json");
