import { execa } from "execa";
import { expect, test } from "vitest";
import { ROOT } from "../../support/project.js";
import { behindProxy } from "../../support/proxy.js";

/** A process of its own, since the code takes over undici's timer. */
async function evaluate(code, env) {
  const script = `import { patientFetch } from "golem-agent-sdk/models";\n${code}\nprocess.exit();`;
  const options = { cwd: ROOT, env, extendEnv: false };
  return (await execa(process.execPath, ["--input-type=module", "--eval", script], options)).stdout;
}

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
