// The least that a Node extension can do: register, beat, check the token, parse, call and answer. It validates nothing.

import { createServer, request } from "node:http";
import { add, clamp, greet, ping, rectangle, repeat, shout, swap, toggle, words } from "./functions.ts";
import { Model } from "./model.ts";

const name = process.argv[process.argv.indexOf("--name") + 1];
const authorization = `Bearer ${process.env.GOLEM_TOKEN}`;
const provider = new Model();

const tools = {
  add: ({ a, b }) => add(a, b),
  greet: ({ name }) => greet(name),
  shout: ({ text }) => shout(text),
  repeat: ({ text, times }) => repeat(text, times),
  words: ({ text }) => words(text),
  clamp: ({ value, low, high }) => clamp(value, low, high),
  swap: ({ text, old, fresh }) => swap(text, old, fresh),
  toggle: ({ label, on }) => toggle(label, on),
  rectangle: ({ width, height }) => rectangle(width, height),
  ping,
};

const routes = new Map([
  ["/v1/chat", ({ model, messages }) => provider.chat(model, messages)],
  ["/v1/embed", ({ model, texts }) => ({ vectors: provider.embed(model, texts) })],
]);
for (const [tool, run] of Object.entries(tools)) {
  routes.set(`/v1/tools/${tool}`, (args) => {
    const value = run(args);
    return { result: typeof value === "string" ? value : JSON.stringify(value) };
  });
}

function tellHost(route, body) {
  const options = { method: "POST", headers: { authorization }, agent: false };
  request(`${process.env.GOLEM_URL}/v1/extensions/${route}`, options, (answer) => answer.resume()).end(
    JSON.stringify({ name, ...body }),
  );
}

const server = createServer({ keepAliveTimeout: 120_000 }, (incoming, response) => {
  if (incoming.headers.authorization !== authorization) return response.writeHead(401).end();
  const chunks = [];
  incoming.on("data", (chunk) => chunks.push(chunk));
  incoming.on("end", () => {
    const json = JSON.stringify(routes.get(incoming.url)(JSON.parse(Buffer.concat(chunks).toString())));
    // A string is the faster way to send a small body, and a buffer a large one. The floor gets the better of each.
    const body = json.length > 65_536 ? Buffer.from(json) : json;
    response.writeHead(200, { "Content-Type": "application/json", "Content-Length": Buffer.byteLength(body) });
    response.end(body);
  });
});

server.listen(0, "127.0.0.1", () => {
  tellHost("register", {
    callback_url: `http://127.0.0.1:${server.address().port}`,
    tools: Object.keys(tools).map((tool) => ({ name: tool, parameters: { type: "object" } })),
  });
  setInterval(tellHost, 10_000, "heartbeat");
});
