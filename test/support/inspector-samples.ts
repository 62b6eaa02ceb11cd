import { extension, temporaryFolder } from "./project.js";

export const API_KEY = "sk-live-4f9a8b7c6d5e";
export const MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>';

const TRIPS = `import { setTimeout as sleep } from "node:timers/promises";
import { log, remoteTool, type ToolContext, tool, user } from "golem-agent-sdk";

const convert = remoteTool<{ amount: number; to: string }, number>("convert_price");

/**
 * Finds trains between two cities, cheapest first.
 * @param from The city to leave from.
 * @param to The city to go to.
 * @param currency The currency of the prices.
 * @param maxChanges How many changes are acceptable.
 */
export async function find_trains(from: string, to: string, currency: "EUR" | "GBP" = "EUR", maxChanges = 1) {
  log.info("searching", { from, to, maxChanges });
  await sleep(40);
  console.log("found 1 train");
  const price = await convert.call({ amount: 31, to: currency });
  return [{ train: "AP 131", leaves: "09:39", price, currency }];
}

type Payment = { kind: "card"; last4: string } | { kind: "voucher"; code: string };
interface Traveller { name: string; age?: number }

/**
 * Books seats on a train.
 * @param train The train's number, as find_trains gave it.
 * @param travellers Who is going.
 */
async function book(train: string, travellers: Traveller[], payment?: Payment, flexible = false, notes?: Record<string, string>) {
  const seat = await user.ask("Window or aisle?", { choices: ["window", "aisle"] });
  return \`Booked \${travellers.length} on \${train}: \${seat}\`;
}

/** Draws a route as a map. */
export function route_map(to: string) {
  const png = "iVBORw0KGgoAAAANSUhEUgAAAKAAAABAAQMAAACnRe7sAAAABlBMVEXc6/W0UCqNcLeOAAAAHklEQVR42mNgGAVUBv+xcQejIBoYtIJDJDxHwQgEAMhKn2G0ipbmAAAAAElFTkSuQmCC";
  return new Blob([Buffer.from(png, "base64")], { type: "image/png" });
}

/** Tells how late a train is. */
export function delay(train: string) {
  const delays: Record<string, { minutes: number }> = {};
  return delays[train]!.minutes; // the fault
}

/** Downloads the timetables. It goes on until it is cancelled. */
export async function download(context: ToolContext) {
  context.progress(3, 10, "Portugal");
  await sleep(60_000, undefined, { signal: context.signal }).finally(() => console.log("download stopped"));
}

export function echo(text: string) {
  log.warn(text);
  return text;
}

/** Gives the key away. */
export function leak() {
  console.log("key", process.env.TRAINS_API_KEY);
  return { key: process.env.TRAINS_API_KEY };
}

/** Asks for a name. */
export async function greet() {
  await user.tell("One question first.");
  return \`Hello, \${await user.ask("What is your name?")}\`;
}

export const tools = [find_trains, tool({ run: book, permission: "ask" }), route_map, delay, download, echo, leak, greet];
`;

const RATES = `import { setTimeout as sleep } from "node:timers/promises";
import { Provider } from "golem-agent-sdk";

/** Converts a price from euros. */
export async function convert_price(amount: number, to: string) {
  await sleep(25);
  return to === "GBP" ? Math.round(amount * 85) / 100 : amount;
}
export const tools = [convert_price];

const calling = (name: string, args: object) => ({
  tool_calls: [{ id: "call_1", type: "function" as const, function: { name, arguments: JSON.stringify(args) } }],
});

/** It makes the mistakes that models make. The model "mirror" answers with the request that it got. */
export class Scripted extends Provider {
  async chat(model, messages, tools) {
    if (model === "mirror") return { content: JSON.stringify({ model, messages, tools }) };
    await sleep(90);
    const last = messages.at(-1);
    const text = messages.findLast(({ role }) => role === "user").content;
    if (last.role === "tool" && last.content.startsWith("error")) return { content: "I could not find that out." };
    if (last.role === "tool") return { content: /book/i.test(text) ? last.content : "The AP 131 leaves at 09:39 and costs £26.35." };
    if (/book/i.test(text)) return calling("book", { train: "AP 131", travellers: [{ name: "Traveller" }] });
    if (/late/.test(text)) return calling("delay", { train: "AP 131" });
    return calling("find_trains", { from: "Lisbon", to: "Porto", currency: "gbp", max_changes: "0", class: "" });
  }
}
`;

/** Two extensions, of which the first calls the second, which is a provider too. */
export function samples() {
  const env = {
    TRAINS_API_KEY: { description: "The key of the railway's API.", required: true },
    REGION: { description: "Whose timetables to read.", default: "iberia" },
    DATABASE_URL: {},
    CACHE_DIR: {},
  };
  const dotEnv = `TRAINS_API_KEY=${API_KEY}\nDATABASE_URL=postgres://app:pass-word@127.0.0.1/trips\nUNDECLARED=who-knows\n`;
  const root = temporaryFolder();
  return {
    trips: extension(TRIPS, {
      name: "trips",
      folder: `${root}/trips`,
      golem: { uses: ["convert_price"], env },
      files: { ".env": dotEnv },
    }),
    rates: extension(RATES, {
      name: "rates",
      folder: `${root}/rates`,
      golem: { provider: { id: "scripted", entrypoint: "./index.ts:Scripted" } },
    }),
  };
}
