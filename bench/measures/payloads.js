import assert from "node:assert";
import { golemRequest, jsonOf } from "../calls.js";
import { Connection } from "../connection.js";
import { atMost, LINEAR } from "../report.js";
import { interleave, mapValues } from "../sampling.js";

const SENTENCE = 'She said "the café opens at nine", and wrote {x: [1, 2]} on the board.\n';

function chat(megabytes) {
  const content = SENTENCE.repeat(27);
  const count = Math.ceil((megabytes * 1e6) / Buffer.byteLength(JSON.stringify({ role: "user", content })));
  const messages = Array.from({ length: count }, (_, index) => ({ role: index % 2 ? "assistant" : "user", content }));
  return {
    title: `A ${megabytes} MB chat request`,
    path: "/v1/chat",
    body: { model: "m", messages },
    expected: { role: "assistant", content: `${count} messages, ${count * content.length} characters` },
  };
}

function embeddings(count, { Model, DIMENSIONS }) {
  const texts = Array.from({ length: count }, (_, index) => String(index));
  return {
    title: `${count.toLocaleString("en-US")} embeddings of ${DIMENSIONS.toLocaleString("en-US")} numbers`,
    path: "/v1/embed",
    body: { model: "m", texts },
    expected: { vectors: new Model().embed("m", texts) },
  };
}

/** From the first byte sent to the last received. */
function timer(connection, request, expected) {
  let verified;
  return async () => {
    const sentAt = performance.now();
    const answer = await connection.send(request);
    // Parsing millions of numbers again would leave this process collecting garbage during the next sample.
    if (!verified?.equals(answer.body)) assert.deepStrictEqual(jsonOf(answer), expected, "a wrong answer");
    verified ??= answer.body;
    return answer.endAt - sentAt;
  };
}

export async function payloads({ workspace, processes, host, quick }) {
  const model = await workspace.importModel();
  const subjects = {
    ours: await workspace.ourProvider(),
    floor: await workspace.floor(),
    python: await workspace.python({ provider: true }),
  };
  const connections = await mapValues(subjects, async (subject) =>
    Connection.open((await processes.launch(subject)).url),
  );
  async function sample({ title, path, body, expected }, rounds) {
    const request = golemRequest(host.token, path, body);
    const timers = await mapValues(connections, (connection) => timer(connection, request, expected));
    const samples = await interleave(timers, { rounds: quick ? 1 : rounds }, (time) => time());
    return { title: `${title} (ms)`, samples };
  }

  const rows = [];
  for (const [tenth, whole, rounds] of [
    [chat(1), chat(10), 41],
    [embeddings(205, model), embeddings(2048, model), 21],
  ]) {
    const small = await sample(tenth, rounds);
    const large = await sample(whole, rounds);
    const { ours, floor } = large.samples;
    const targets = [atMost(1.3, ours, floor, "floor"), atMost(LINEAR, ours, small.samples.ours, "a tenth")];
    rows.push(small, { ...large, targets });
  }
  return { rows };
}
