import { onTestFinished } from "vitest";
import { apiExtension, bodyOf, documentOf, object, startApi, TEXT } from "./openapi.js";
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

/** An extension whose API has 401 operations behind a search. Without the search, they are too large for the host. */
export async function largeApi() {
  const api = await startApi();
  onTestFinished(api.close);
  const fields = Object.fromEntries(
    [..."abcdefgh"].map((key) => [key, { ...TEXT, description: `${key} `.repeat(190) }]),
  );
  const operation = (summary, schema) => ({ summary, requestBody: bodyOf("application/json", schema) });
  const others = Array.from({ length: 400 }, (_, index) => [
    `comments/add-${index}`,
    ["post", `/comments/${index}`, operation(`Create comment ${index} on an issue`, object(fields))],
  ]);
  const create = ["post", "/issues", operation("Create an issue", object({ title: TEXT }, { required: ["title"] }))];
  const document = documentOf({ ...Object.fromEntries(others), "issues/create": create });
  const openapi = { forge: { spec: "api.json", baseUrl: api.url, search: true } };
  return { api, folder: apiExtension(document, {}, { golem: { openapi } }) };
}

const HOME = `import { statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { agent, model, oauth, Provider, schedule, type ToolContext, tool } from "golem-agent-sdk";
import { withFiles, withinContext } from "golem-agent-sdk/models";

const { ISSUER = "http://127.0.0.1", API = ISSUER } = process.env;
const account = oauth("calendar", { issuer: ISSUER, clientId: "golem", scopes: ["calendar"], origins: [API] });
schedule("briefing", "0 8 1 1 *", () => agent.wake("Give me the briefing.", { data: { rain: true } }), { timeZone: "Europe/Lisbon" });

const room = tool({ name: "room", description: "Reads one room.", run: (number: number) => 18 + number / 2 });
export const tools = {
  room,
  /** Reads every room. */
  async rooms() {
    for (let number = 1; number <= 14; number++) await room.call({ number });
    return model.ask("Is the house warm?");
  },
  /** Copies the photos. @background */
  async back_up({ progress, signal }: ToolContext) {
    progress(120, 400, "Holidays");
    await sleep(120_000, undefined, { signal });
  },
  /** Writes on, whatever it is told. */
  stubborn: (seconds: number) => sleep(seconds * 1000, "written"),
  /** Tells whose calendar it is. */
  calendar: () => account.fetch(API),
  /** Gives a file's size. */
  size: (path: string) => statSync(path).size,
  /** Draws the use of power, in black on nothing. */
  chart: tool({ maxResult: 1_000_000, run: () => [
    "\\u001b[32mok\\u001b[0m " + "reading ".repeat(100_000),
    new Blob([Buffer.from("iVBORw0KGgoAAAANSUhEUgAAAKAAAABAAQMAAACnRe7sAAAABlBMVEUAAAAAAAClZ7nPAAAAAXRSTlMAQObYZgAAACVJREFUeNpjYBiq4P//wS8IEhjsgjCBwSyILDBYBdEFRgVHgiAArDGOgIKOEncAAAAASUVORK5CYII=", "base64")], { type: "image/png" }),
  ] }),
  /** Sets an alarm. */
  alarm: (at: Date, days?: number[], a?: string, b?: string, c?: string, d?: string, e?: string, f?: string, g?: string, h?: string, i?: string) => at,
  /** Ends its process a moment later. */
  trip(): void { setTimeout(() => { throw new Error("the fuse has blown"); }); },
};

/** It calls the tool that a message ends with. */
export class Plain extends Provider {
  chat(name, messages, tools) {
    return withinContext(name, { messages, tools }, (fitted) => withFiles(name, fitted, async (sent) => {
      const { role, content, files } = sent.at(-1);
      const wanted = role === "user" && tools.find((one) => content.endsWith(" " + one.name));
      if (wanted) return { content: "Let me look.", tool_calls: [{ id: "1", type: "function" as const, function: { name: wanted.name, arguments: "{}" } }] };
      return { content: files ? "I see " + files[0].type + "." : role === "tool" ? "Done: " + content.slice(0, 40) : "Noted." };
    }));
  }
}
`;

/** An extension with a task, a schedule, a sign-in and a provider. `dotEnv` may name its ISSUER and API. */
export function home(dotEnv = "") {
  const golem = {
    provider: { id: "plain", entrypoint: "./index.ts:Plain" },
    env: { CONTEXT_BUDGET: { default: "2500" } },
  };
  return extension(HOME, { name: "home", golem, files: { ".env": dotEnv } });
}

export const PNG = Buffer.from(/png = "(.+)"/.exec(TRIPS)[1], "base64");
