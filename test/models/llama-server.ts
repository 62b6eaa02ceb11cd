import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { execa } from "execa";
import { expect } from "vitest";
import { LLAMA_SERVER, MODEL_FILE } from "../../scripts/llama.js";
import { temporaryFolder } from "../support/project.js";
import { eventually } from "../support/running.js";

/** The tokens `"]`, `{"`, `}` and the end. With them favoured in this order, the model's JSON is short on any CPU. */
const FAVOURED = { 3222: 100, 39428: 80, 109: 60, 2: 40 };

/** A real llama.cpp on loopback, which writes at most 16 tokens a reply. */
export async function startLlama(...more) {
  const file = join(temporaryFolder(), "llama.log");
  // Its threads wait for each other at every step, so beside other tests two are several times slower than one.
  const serving = ["--port", "0", "--parallel", "1", "--threads", "1"];
  const args = ["--model", MODEL_FILE, ...serving, "--n-predict", "16", "--temp", "0", ...more];
  // Its standard error is a file, so a message is there before the answer to the request that caused it.
  const child = execa("sh", ["-c", 'exec "$@" >"$0" 2>&1', file, LLAMA_SERVER, ...args], { reject: false });
  const log = () => readFileSync(file, "utf8");
  const address = await eventually(async () => {
    const [, found] = /listening on (http:\S+)/.exec(log()) ?? [];
    expect(found, log()).toBeDefined();
    expect((await fetch(`${found}/health`)).status).toBe(200);
    return found;
  }, 120_000);
  const post = (path, body) => fetch(address + path, { method: "POST", body: JSON.stringify(body) });

  const answers = [];
  // The server takes a bias only from a request, so this adds one and changes nothing else.
  const relay = createServer(async (request, response) => {
    const type = request.headers["content-type"];
    const sent = await buffer(request);
    const body = type.includes("json") ? JSON.stringify({ ...JSON.parse(sent), logit_bias: FAVOURED }) : sent;
    const answer = await fetch(address + request.url, { method: "POST", headers: { "content-type": type }, body });
    answers.push(await answer.json());
    response.writeHead(answer.status, { "content-type": "application/json" }).end(JSON.stringify(answers.at(-1)));
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${relay.address().port}/v1`,
    /** What it has answered at that address. */
    answers,
    /** It answers 200 to tools whose grammar does not parse, and only prints this. */
    grammarErrors: () => log().match(/error parsing grammar.*/g) ?? [],
    async ask(body) {
      const response = await post("/v1/chat/completions", body);
      return { status: response.status, ...(await response.json()) };
    },
    async close() {
      relay.close().closeAllConnections();
      child.kill("SIGKILL");
      await child;
    },
  };
}
