import { once } from "node:events";
import { createServer } from "node:net";

const PORTS_PER_WORKER = 200;
let nextPort = 20_000 + Number(process.env.TEST_PORT_RANGE ?? process.env.VITEST_POOL_ID) * PORTS_PER_WORKER;

/** Each worker has its own ports, below those that the system hands out, so nobody else is given one meanwhile. */
export async function freePort() {
  const port = nextPort++;
  const server = createServer().listen(port, "127.0.0.1");
  try {
    await once(server, "listening");
  } catch (error) {
    if (error.code === "EADDRINUSE") return freePort();
    throw error;
  }
  await once(server.close(), "close");
  return port;
}
