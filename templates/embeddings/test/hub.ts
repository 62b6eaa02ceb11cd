import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { MODEL_FILES } from "./tiny-model.js";

export const MODEL = "test/tiny";

/** A model hub on loopback that holds one model. While `outage` is set, files whose names hold `affected` fail so. */
export async function startHub() {
  const server = createServer((request, response) => {
    const name = request.url?.replace(`/${MODEL}/resolve/main/`, "") ?? "";
    // A request for a range only asks for the file's size.
    if (!request.headers.range) hub.downloads.push(name);
    const file = MODEL_FILES[name];
    const outage = name.includes(hub.affected) ? hub.outage : undefined;
    if (outage === "disconnect") return response.destroy();
    if (outage === 503 || !file) return response.writeHead(file ? 503 : 404).end();
    response.writeHead(200, { "content-length": Buffer.byteLength(file) });
    return outage === "cut" ? response.write(file.slice(0, 10), () => response.destroy()) : response.end(file);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const hub = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    downloads: [] as string[],
    outage: undefined as 503 | "disconnect" | "cut" | undefined,
    affected: "",
    close: () => server.close().closeAllConnections(),
  };
  return hub;
}
