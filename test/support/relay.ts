import { once } from "node:events";
import { connect, createServer } from "node:net";
import { expect, onTestFinished } from "vitest";
import { eventually } from "./running.js";

/**
 * Stands between a client and the server at `target`. While `silent`, it accepts requests and never answers.
 * `cut` is `{ direction: "up" | "down", after, reset?, from? }`: once that many bytes have passed, counted from a
 * request that starts with `from`, the connection is closed and `cut` is cleared.
 */
export async function startRelay(target, settings = {}) {
  const open = new Set();
  const relay = { url: "", silent: false, cut: undefined, ignored: [], ...settings };

  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ host: "127.0.0.1", port: Number(new URL(target).port), noDelay: true });
    let severed = false;
    function pass(direction, chunk, destination) {
      const { cut } = relay;
      if (severed) return;
      if (cut?.from && chunk.toString("latin1").startsWith(cut.from)) cut.from = undefined;
      const isCounted = cut?.direction === direction && !cut.from;
      if (!isCounted || chunk.length <= cut.after) {
        if (isCounted) cut.after -= chunk.length;
        destination.write(chunk);
        return;
      }
      relay.cut = undefined;
      severed = true;
      destination.write(chunk.subarray(0, cut.after), () => {
        for (const socket of [near, far]) cut.reset && !socket.destroyed ? socket.resetAndDestroy() : socket.end();
      });
    }
    near.on("data", (chunk) =>
      relay.silent ? relay.ignored.push({ near, text: `${chunk}` }) : pass("up", chunk, far),
    );
    far.on("data", (chunk) => pass("down", chunk, near));
    open.add(near);
    near.on("close", () => open.delete(near));
    for (const [socket, other] of [
      [near, far],
      [far, near],
    ]) {
      socket.on("error", () => {}).on("close", () => other.end());
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  function close() {
    for (const socket of open) socket.destroy();
    server.close();
  }
  onTestFinished(close);
  return Object.assign(relay, {
    url: `http://127.0.0.1:${server.address().port}`,
    close,
    /** The sockets of the ignored requests that start so. */
    unanswered: (start) => relay.ignored.filter(({ text }) => text.startsWith(start)).map(({ near }) => near),
    allClosed: ({ keptAlive = 0 } = {}) => eventually(() => expect(open.size).toBeLessThanOrEqual(keptAlive)),
  });
}
