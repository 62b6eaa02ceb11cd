import { once } from "node:events";
import { cpSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { execa } from "execa";
import { request } from "undici";
import { pythonWithSdk } from "../../scripts/python.js";
import { BIN, temporaryFolder } from "../support/project.js";
import { envFor, eventually } from "../support/running.js";

export const LANGUAGES = ["python", "typescript"];
export const TOOLS = ["--tools", "twin:tools"];
export const MODEL = ["--provider", "model=twin:Model"];

const COMMANDS = { python: [await pythonWithSdk(), "-m", "golem"], typescript: [process.execPath, BIN] };
const folder = temporaryFolder();
cpSync(new URL("twin", import.meta.url), folder, { recursive: true });

const cleanUps = [];

export async function stopAll() {
  for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
}

/** Both languages get the very flags and environment that the real host gives. */
export function startTwin(language, host, flags, env = {}) {
  const [program, ...args] = COMMANDS[language];
  const child = execa(program, [...args, "--name", "twin", ...flags], {
    ...{ cwd: folder, stdin: "ignore", all: true, reject: false },
    env: { ...envFor(host), PYTHONUTF8: "1", NO_PROXY: "127.0.0.1", no_proxy: "127.0.0.1", ...env },
  });
  let printed = "";
  child.all.setEncoding("utf8").on("data", (piece) => {
    printed += piece;
  });
  cleanUps.push(() => {
    child.kill("SIGKILL");
    return child;
  });
  return { child, printed: () => printed };
}

/** Keeps requests as they were sent, where the embedded host would tidy them. `answer` may take one over. */
async function recordingHost(answer = () => false) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const { method, url, headers } = incoming;
    const body = await text(incoming);
    const seen = { method, url, authorization: headers.authorization, body: body ? JSON.parse(body) : undefined };
    requests.push(seen);
    if (!answer(seen, response)) response.end('{"ok":true}');
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  cleanUps.push(() => server.close().closeAllConnections());
  const to = (route) => requests.filter(({ url }) => url.endsWith(route));
  return { url: `http://127.0.0.1:${server.address().port}`, token: "the-shared-token", requests, to };
}

/** One twin under a recording host of its own, once it has asked to register. */
export async function registeredTwin(language, flags, { env, answer } = {}) {
  const host = await recordingHost(answer);
  const running = startTwin(language, host, flags, env);
  const registration = await eventually(() => {
    const [first] = host.to("/register");
    if (!first) throw new Error(`the ${language} twin has not registered, and printed: ${running.printed()}`);
    return first.body;
  });
  /** A string is sent as it is. */
  async function ask(path, body, { method = "POST", token = host.token } = {}) {
    const response = await request(registration.callback_url + path, {
      method,
      headers: { "content-type": "application/json", ...(token ? { authorization: `Bearer ${token}` } : {}) },
      body: typeof body === "string" ? body : JSON.stringify(body),
      // The Python SDK leaves the body of a refused request unread, which spoils the connection for the next.
      reset: true,
    });
    return { status: response.statusCode, type: response.headers["content-type"], body: await response.body.json() };
  }
  return { ...running, host, registration, ask };
}

export async function inBoth(action) {
  const [python, typescript] = await Promise.all(LANGUAGES.map(action));
  return { python, typescript };
}
