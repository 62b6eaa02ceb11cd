import { once } from "node:events";
import { connect } from "node:net";
import { execa } from "execa";
import { Client, GolemError } from "golem-agent-sdk";
import { expect, onTestFinished, test } from "vitest";

const LISTEN = `
const server = require("node:net").createServer();
server.listen({ host: "127.0.0.1", port: 0, backlog: 1 }, () => console.log(String(server.address().port)));`;

async function listener() {
  const child = execa(process.execPath, ["-e", LISTEN], { reject: false });
  onTestFinished(() => void child.kill("SIGKILL"));
  const port = Number(await once(child.stdout, "data"));
  return { child, port, url: `http://127.0.0.1:${port}` };
}

async function failureOfTurnAt(url) {
  const failure = await new Client(url)
    .streamTurn("t")
    .next()
    .catch((error) => error);
  expect(failure).toBeInstanceOf(GolemError);
  return failure.message;
}

// One test, so that its waits of 30 s overlap.
test.runIf(process.platform === "linux")(
  "a turn is given up when its host stays away, whether connections are refused or go unheard",
  async () => {
    const [dead, frozen] = await Promise.all([listener(), listener()]);
    dead.child.kill("SIGKILL");
    await dead.child;
    // With its queue full, Linux ignores further attempts, just as a machine that is switched off does.
    frozen.child.kill("SIGSTOP");
    const queue = Array.from({ length: 8 }, () => connect(frozen.port, "127.0.0.1").on("error", () => {}));
    onTestFinished(() => {
      for (const socket of queue) socket.destroy();
    });
    await once(queue[0], "connect");

    expect(await Promise.all([dead.url, frozen.url].map(failureOfTurnAt))).toEqual([
      expect.stringMatching(/^lost the turn's event stream: .*ECONNREFUSED/),
      expect.stringMatching(/^lost the turn's event stream: .*Connect Timeout/),
    ]);
  },
);
