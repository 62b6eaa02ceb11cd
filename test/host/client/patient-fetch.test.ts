import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { ROOT } from "../../support/project.js";

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return server.address().port;
}

/** A service, and a proxy that leads every name to it. Names that end in `.invalid` are on no network. */
async function behindProxy(handler = (request, response) => request.pipe(response)) {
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

/** A process of its own, since the environment is read once. */
async function evaluate(code, env) {
  const script = `import { patientFetch } from "golem-agent-sdk/models";\n${code}\nprocess.exit();`;
  const options = { cwd: ROOT, env, extendEnv: false };
  return (await execa(process.execPath, ["--input-type=module", "--eval", script], options)).stdout;
}

const echo = (url) => `console.log(await patientFetch("${url}", { method: "POST", body: "hi" }).then(
  (response) => response.text(), (error) => error.cause.message));`;

test.for([
  ["HTTPS_PROXY", "http://"],
  ["https_proxy", " "],
])("%s=%s… is used, but not for loopback", async ([name, scheme]) => {
  const { port, tunnels, proxy } = await behindProxy();
  const env = { https_proxy: "", [name]: scheme + proxy, HTTP_PROXY: `http://${proxy}` };
  const local = ["127.0.0.1", "localhost"].map((host) => echo(`http://${host}:${port}`)).join("\n");
  expect(await evaluate(local + echo("http://model.invalid"), env)).toBe("hi\nhi\nhi");
  await evaluate(echo("https://model.invalid"), { ...env, HTTP_PROXY: "" });
  expect(tunnels).toEqual(["model.invalid:80", "model.invalid:443"]);
});

test("a proxy that is no address is named, and its value is not shown", async () => {
  const printed = await evaluate(echo("https://model.invalid"), { HTTPS_PROXY: "http://me:secret@no where" });
  expect(printed).toBe("HTTPS_PROXY must be an address such as http://proxy.example:3128.");
});

test("takes a Request", async () => {
  const { port } = await behindProxy();
  const request = `new Request("http://127.0.0.1:${port}", { method: "POST", body: "hi" })`;
  expect(await evaluate(`console.log(await (await patientFetch(${request})).text());`, {})).toBe("hi");
});

test("waits an hour, which is past undici's own limit, directly and through a proxy", async () => {
  const waiting = [];
  const { port, proxy } = await behindProxy(({ url }, response) => {
    if (url === "/count") return response.end(String(waiting.length));
    waiting.push(response);
    if (url === "/release") for (const held of waiting) held.end("late");
  });
  const code = `
    const base = "http://127.0.0.1:${port}";
    // undici counts time in ticks of a timer that it refreshes, so ticks that come at once make minutes pass.
    const wait = setTimeout;
    let tick;
    globalThis.setTimeout = (run, delay, ...args) => {
      if (run.name === "onTick") tick = run;
      return wait(run, delay, ...args);
    };
    const { Agent, request } = await import("undici");
    const slow = [patientFetch(base), patientFetch("http://model.invalid")].map((one) => one.then((answer) => answer.text()));
    while ((await (await patientFetch(base + "/count")).text()) !== "2");
    const control = request(base, { dispatcher: new Agent() }).catch((error) => error.code);
    while ((await (await patientFetch(base + "/count")).text()) !== "3");
    for (let elapsed = 0; elapsed < 3_600_000; elapsed += 500) tick();
    console.log(await control);
    await patientFetch(base + "/release");
    console.log(...(await Promise.all(slow)));`;
  expect(await evaluate(code, { HTTP_PROXY: `http://${proxy}` })).toBe("UND_ERR_HEADERS_TIMEOUT\nlate late");
});
