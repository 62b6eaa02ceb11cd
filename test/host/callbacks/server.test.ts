import { once } from "node:events";
import { Agent, request } from "node:http";
import { expect, test } from "vitest";
import { fakeHost } from "../../support/fake-host.js";
import { backgroundHere } from "../../support/in-process.js";
import { extension } from "../../support/project.js";
import { post } from "../../support/running.js";

const folder = extension("export const tools = { pid: () => process.pid };");

async function registeredWith(host) {
  const { started, printed } = backgroundHere(host, folder);
  await started;
  const url = host.registered[0].callback_url;
  return { url, printed, call: (name, body = {}) => post(host, `/v1/tools/${name}`, body, { url }) };
}

/** Sends the headers and no body, and gives the status that comes anyway. */
async function statusBeforeBody(url, headers) {
  const outgoing = request(`${url}/v1/tools/pid`, { method: "POST", headers, agent: false });
  outgoing.on("error", () => {}).flushHeaders();
  const [response] = await once(outgoing, "response");
  outgoing.destroy();
  return response.statusCode;
}

test("a wrong token and a body past the limit are refused before the body comes", async () => {
  const host = await fakeHost();
  const { url, call } = await registeredWith(host);
  const authorization = `Bearer ${host.token}`;
  for (const wrong of ["", "Bearer ", `${authorization}x`, authorization.toUpperCase()]) {
    expect(await statusBeforeBody(url, { authorization: wrong, "content-length": 10 })).toBe(401);
  }
  expect(await statusBeforeBody(url, { authorization, "content-length": 64 * 2 ** 20 + 1 })).toBe(413);

  const nested = (depth) => `{"_meta":${"[".repeat(depth - 1)}${"]".repeat(depth - 1)}}`;
  expect(await call("pid", nested(256))).toMatchObject({ status: 200 });
  expect(await call("pid", nested(257))).toMatchObject({
    status: 400,
    error: { message: expect.stringMatching(/deeper than 256/) },
  });
  expect(await call("pid", { _meta: "[".repeat(1000) })).toMatchObject({ status: 200 });
});

test("a chunked body is cut off at the limit", async () => {
  const host = await fakeHost();
  const { url } = await registeredWith(host);
  const headers = { authorization: `Bearer ${host.token}` };
  const outgoing = request(`${url}/v1/tools/pid`, { method: "POST", headers, agent: false }).on("error", () => {});
  outgoing.write(Buffer.alloc(65 * 2 ** 20, " "));
  expect((await once(outgoing, "response"))[0].statusCode).toBe(413);
  outgoing.destroy();
});

test("it keeps idle connections longer than the host's 90 s", async () => {
  const { url } = await registeredWith(await fakeHost());
  const agent = new Agent({ keepAlive: true });
  const [response] = await once(request(url, { agent }).end(), "response");
  agent.destroy();
  expect(response.headers["keep-alive"]).toBe("timeout=120");
});

test("with no token it warns, and refuses web pages", async () => {
  const { url, call, printed } = await registeredWith(await fakeHost({ token: "" }));
  expect(await call("pid")).toMatchObject({ status: 200 });
  for (const headers of [{ origin: "http://page.test" }, { "sec-fetch-site": "cross-site" }, { host: "page.test" }]) {
    expect(await statusBeforeBody(url, headers)).toBe(403);
  }
  expect(printed()).toContain("GOLEM_TOKEN is not set");
});
