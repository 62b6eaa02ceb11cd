import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { onTestFinished } from "vitest";

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return server.address().port;
}

/** A service, and a proxy that leads every name to it. Names that end in `.invalid` are on no network. */
export async function behindProxy(handler = (request, response) => request.pipe(response)) {
  const port = await listen(createServer(handler));
  const tunnels = [];
  const proxy = createServer().on("connect", ({ url }, socket) => {
    tunnels.push(url);
    const onward = connect(port, "127.0.0.1").on("error", () => socket.destroy());
    socket.on("error", () => onward.destroy()).write("HTTP/1.1 200 OK\r\n\r\n");
    socket.pipe(onward).pipe(socket);
  });
  return { port, tunnels, proxy: `127.0.0.1:${await listen(proxy)}` };
}
