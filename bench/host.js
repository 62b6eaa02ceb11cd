import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

/**
 * As much of a host as an extension needs to start, so that no host's work is in the figures.
 * `events` emits `register <name>` and `heartbeat <name>`.
 */
export async function startStubHost() {
  const token = "the-token-of-the-benchmark";
  const events = new EventEmitter();
  const registrations = new Map();
  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => "");
    if (request.headers.authorization !== `Bearer ${token}`) return response.writeHead(401).end();
    const route = request.url.split("/").at(-1);
    if (route === "extensions") return response.end(JSON.stringify({ extensions: [...registrations.values()] }));
    response.end('{"ok":true}');
    if (!body) return;
    const message = JSON.parse(body);
    if (route === "register") registrations.set(message.name, message);
    events.emit(`${route} ${message.name}`, message);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  return { url, token, events, registrations, close: () => server.close().closeAllConnections() };
}
