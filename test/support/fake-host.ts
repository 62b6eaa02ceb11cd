import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** A loopback server that closes when the test ends. Gives its URL. */
export async function serve(handler, port = 0) {
  const server = createServer(handler).listen(port, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return `http://127.0.0.1:${server.address().port}`;
}

/** Records what an extension sends to its host. `answer(route)` may give a `[status, body]` other than success. */
export async function fakeHost({ answer = () => undefined, port, token = "fake-token" } = {}) {
  const host = { token, registered: [], beats: [] };
  host.url = await serve(async (request, response) => {
    const route = request.url.split("/").at(-1);
    (route === "register" ? host.registered : host.beats).push(JSON.parse(await text(request)));
    const [status, body] = answer(route) ?? [200, { ok: true }];
    response.writeHead(status).end(JSON.stringify(body));
  }, port);
  host.env = { GOLEM_URL: host.url, GOLEM_TOKEN: token };
  return host;
}
