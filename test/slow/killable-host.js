// A host that keeps its conversations in a file, as Golem does, and kills itself at the moment that the file `plan` counts down
// to. Its agent notes each turn in the file `ran`, and repeats the turn's text.

import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const saved = existsSync("conversations") ? JSON.parse(readFileSync("conversations", "utf8")) : {};
const extensions = new Map();
const turns = new Map();
/** Emits a turn's id when a channel asks for its events. */
const follows = new EventEmitter();

function moment() {
  const left = Number(readFileSync("plan", "utf8")) - 1;
  writeFileSync("plan", String(left));
  if (left === 0) process.kill(process.pid, "SIGKILL");
}

function save(id, channel, role, content) {
  moment();
  const messages = [...(saved[id]?.messages ?? []), { role, content }];
  saved[id] = { id, channel, updated_at: new Date().toISOString(), messages };
  writeFileSync("conversations", JSON.stringify(saved));
  moment();
}

async function runTurn(id, { channel, text }, startsAtOnce, followed) {
  if (!startsAtOnce) await sleep(20);
  save(id, channel, "user", text);
  // A race with that request would give the moments other numbers in each run, and one could be left out.
  await followed;
  appendFileSync("ran", `${id}\n`);
  save(id, channel, "assistant", text);
  return text;
}

createServer(async (request, response) => {
  const [, , kind, part = "", action] = request.url.split("/");
  const id = decodeURIComponent(part);
  const body = request.method === "POST" ? await json(request) : undefined;
  const answer = (value) => response.writeHead(value ? 200 : 404).end(JSON.stringify(value ?? { error: "not found" }));
  if (id === "register") return answer(extensions.set(body.name, body) && { ok: true });
  if (id === "heartbeat") return answer(extensions.has(body.name) ? { ok: true } : undefined);
  if (kind === "extensions") return answer({ extensions: [...extensions.values()] });
  moment();
  if (action === "turns") {
    const turn = randomUUID();
    // The real host answers the post and begins the turn side by side, so either may come first.
    turns.set(turn, runTurn(id, body, id.includes("early"), once(follows, turn)));
    return answer({ id: turn });
  }
  if (kind === "conversations") return answer(saved[id]);
  if (!turns.has(id)) return answer(undefined);
  follows.emit(id);
  const text = await turns.get(id);
  return response
    .writeHead(200, { "content-type": "text/event-stream" })
    .end(`event: done\ndata: ${JSON.stringify({ text })}\n\n`);
}).listen(Number(process.argv[2]), "127.0.0.1");
