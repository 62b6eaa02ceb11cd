import { expect, test } from "vitest";
import { backgroundHere } from "../support/in-process.js";
import { extension } from "../support/project.js";
import { eventually, hostFor } from "../support/running.js";

/** Runs a channel with this body for the host. */
function running(host, body) {
  const source = `import { Channel, GolemError } from "golem-agent-sdk";
    export class Sample extends Channel { async run(client, stop) { ${body} } }
    function ping() { return "pong"; }
    export const tools = [ping];`;
  return backgroundHere(
    host,
    extension(source, { golem: { channel: { id: "chat", entrypoint: "./index.ts:Sample" } } }),
  );
}

test("run has its id, and finds its extension registered", async () => {
  const host = await hostFor();
  const { printed } = running(
    host,
    "console.log(JSON.stringify([this.id, stop.aborted, (await client.extensions())[0].channels]));",
  );
  await eventually(() => expect(printed()).toContain('["chat",false,[{"id":"chat"}]]'));
});

test("a channel follows a turn that calls its own extension's tool", async () => {
  const host = await hostFor();
  host.script({ call: "ping" }, "It said pong.");
  const { printed } = running(
    host,
    `const turn = await client.postTurn("room/1 #é?", this.id, "ping it");
      for await (const event of client.streamTurn(turn)) console.log(event.type, event.result ?? event.text);`,
  );
  await eventually(() => expect(printed()).toContain("log pong\ndone It said pong.\n"));
  expect(host.turns).toMatchObject([{ conversation: "room/1 #é?", channel: "chat", text: "ping it" }]);
});

test("a failed turn is a GolemError that the channel can catch", async () => {
  const host = await hostFor();
  host.script(new Error("the model is down"));
  const { printed } = running(
    host,
    `await client.send("c", this.id, "hi")
      .catch((error) => console.log(error instanceof GolemError, error.message));`,
  );
  await eventually(() => expect(printed()).toContain("true the model is down"));
});
