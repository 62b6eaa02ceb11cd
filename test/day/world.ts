import { createHmac, randomBytes } from "node:crypto";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { completion, failure, startApi } from "../../templates/openai/test/api-server.js";
import { listen } from "../support/mcp-imports.js";
import { documentOf } from "../support/openapi.js";
import { tarFolder } from "../support/packaging/mirror.js";
import { temporaryFolder, write } from "../support/project.js";

// What lies outside the owner's machine: a model, a shop, a sender of webhooks, and somebody's extension.

export const CONTEXT_BYTES = 30_000;
export const SUMMARY = "Sales rose in spring";

const textOf = ({ content }) => (Array.isArray(content) ? content.map((part) => part.text ?? "").join("") : content);
export const picturesIn = ({ content }) =>
  Array.isArray(content) ? content.flatMap((part) => part.image_url?.url ?? []) : [];

/** The tool for each request that the owner makes. */
const CALLS = {
  "What have I ordered?": ["shop_listOrders", {}],
  "Remember that I like tea.": [
    "memory_create_entities",
    { entities: [{ name: "me", entityType: "person", observations: ["likes tea"] }] },
  ],
  "What do you know of me?": ["memory_read_graph", {}],
  "Write the yearly report.": ["writeReport", {}],
  "Which reports are there?": ["listReports", {}],
  "Order tea.": ["shop_addOrder", {}],
  "Cancel order 1.": ["shop_cancelOrder", { id: "1" }],
};

/** A model that answers from its request alone, so that each answer shows what reached it. */
function replyTo({ messages, response_format }) {
  const [first, last] = [textOf(messages[0]), textOf(messages.at(-1))];
  if (response_format) return '{"memories":[]}';
  if (first === "Write a title.") return "A day";
  if (first === "Summarise.") return last.includes("spring: 900") ? SUMMARY : "The figures are missing";
  const pdf = /\/[^\s"\\]+\.pdf/.exec(last);
  if (pdf) return `Here is [the report](${pdf[0]}).`;
  if (messages.at(-1).role === "tool") return `The tool said: ${last}`;
  if (picturesIn(messages.at(-1)).length > 0) return "I see a receipt.";
  if (last.includes("parcel 4711")) return "A courier is here with parcel 4711.";
  // What a tool has told the owner comes before their own words.
  const words = last.split("\n").at(-1);
  if (words === "Tell him to leave it at the door.")
    return `I will, for ${/parcel \d+/.exec(messages.map(textOf).join())?.[0] ?? "I do not know what"}.`;
  return CALLS[words] ?? `Read: ${words.slice(0, 10)}`;
}

export async function startModel() {
  let calls = 0;
  const model = await startApi((body) => {
    const size = JSON.stringify(body).length;
    if (size > CONTEXT_BYTES) {
      model.refusals++;
      const [limit, given] = [CONTEXT_BYTES, size].map((bytes) => Math.ceil(bytes / 4));
      const words = `This model's maximum context length is ${limit} tokens. However, your messages resulted in ${given} tokens.`;
      return failure(400, words, { code: "context_length_exceeded" });
    }
    const reply = replyTo(body);
    if (reply.includes("order 2 is placed")) {
      model.isStuck = true;
      return "hang";
    }
    if (typeof reply === "string") return completion({ content: reply });
    const call = { name: reply[0], arguments: JSON.stringify(reply[1]) };
    return completion({ tool_calls: [{ id: `call_${++calls}`, type: "function", function: call }] }, "tool_calls");
  });
  onTestFinished(model.close);
  return Object.assign(model, { refusals: 0, isStuck: false });
}

/** An API behind a sign-in, which is careless enough to echo its token. Its figures come only when `release` is called. */
export async function startShop(identity) {
  const shop = { changes: [], downloads: 0 };
  const released = new Promise((resolve) => Object.assign(shop, { release: resolve }));
  const { issuer } = identity;
  const scopes = { calendar: "", offline_access: "" };
  const flows = { authorizationCode: { authorizationUrl: `${issuer}/auth`, tokenUrl: `${issuer}/token`, scopes } };
  shop.url = await listen(async (request, response) => {
    const send = (body) => response.setHeader("content-type", "application/json").end(JSON.stringify(body));
    if (request.url === "/openapi.json") return send(document);
    if (request.url === "/figures") {
      shop.downloads++;
      return released.then(() => response.end("winter: 400, spring: 900"));
    }
    if (!(await identity.userOf(request))) return response.writeHead(401).end();
    if (request.method === "GET") return send({ orders: ["coffee"], echo: request.headers.authorization });
    await text(request);
    shop.changes.push(`${request.method} ${request.url}`);
    return send(request.method === "POST" ? "order 2 is placed" : "order 1 is cancelled");
  });
  const id = { name: "id", in: "path", required: true, schema: { type: "string" } };
  const operations = {
    listOrders: ["get", "/orders"],
    addOrder: ["post", "/orders"],
    cancelOrder: ["delete", "/orders/{id}", { parameters: [id] }],
  };
  const document = documentOf(operations, {
    servers: [{ url: shop.url }],
    security: [{ id: ["calendar"] }],
    components: { securitySchemes: { id: { type: "oauth2", flows } } },
  });
  return shop;
}

const WEBHOOK_KEY = randomBytes(32);
export const WEBHOOK_SECRET = `whsec_${WEBHOOK_KEY.toString("base64")}`;

/** The same delivery each time, as from a sender that is not sure that it arrived. */
export async function deliverWebhook(port) {
  const [id, time, body] = ["delivery-1", Math.floor(Date.now() / 1000), '{"atTheDoor":"parcel 4711"}'];
  const signature = createHmac("sha256", WEBHOOK_KEY).update(`${id}.${time}.${body}`).digest("base64");
  const headers = { "webhook-id": id, "webhook-timestamp": time, "webhook-signature": `v1,${signature}` };
  return (await fetch(`http://127.0.0.1:${port}/`, { method: "POST", headers, body })).status;
}

/** Version 2 ruins its data as it starts, and then fails. */
export function publishReports(folder, version) {
  const source = `import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { dataDir, model, onStart } from "golem-agent-sdk";

onStart(() => {
  if (${version} < 2) return;
  writeFileSync(dataDir("reports.txt"), "half migrated");
  throw new Error("the migration broke");
});

/** Write the yearly report. */
async function writeReport() {
  const figures = await (await fetch(process.env.FIGURES_URL ?? "")).text();
  const summary = await model.ask(figures, { system: "Summarise." });
  appendFileSync(dataDir("reports.txt"), summary + ";");
  return new File(["%PDF-1.4\\n" + summary + "\\n%%EOF"], "report.pdf", { type: "application/pdf" });
}

/** List the reports. @readonly */
const listReports = () => "version ${version} has " + readFileSync(dataDir("reports.txt"), "utf8");

export const tools = [writeReport, listReports];
`;
  const golem = { tools: "./index.ts:tools", env: { FIGURES_URL: {} } };
  const packageJson = { name: "reports", version: `${version}.0.0`, type: "module", golem };
  const project = write(temporaryFolder(), { "package.json": packageJson, "index.ts": source });
  return tarFolder(project, join(folder, "reports.tgz"));
}
