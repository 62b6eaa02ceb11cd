import { afterEach, expect, test, vi } from "vitest";
import { behindProxy } from "../../support/proxy.js";

afterEach(() => vi.unstubAllEnvs());

/** A new copy of the module, since each reads the environment once. */
async function fetchWith(env) {
  for (const name of Object.keys(process.env)) if (/_proxy$/i.test(name)) vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  vi.resetModules();
  return (await import("../../../src/host/client/patient-fetch.js")).patientFetch;
}

const echo = (patientFetch, url) =>
  patientFetch(url, { method: "POST", body: "hi" }).then(
    (response) => response.text(),
    (error) => error.cause.message,
  );

test.for([
  ["HTTPS_PROXY", "http://"],
  ["https_proxy", " "],
])("%s=%s… is used, but not for loopback", async ([name, scheme]) => {
  const { port, tunnels, proxy } = await behindProxy();
  const env = { https_proxy: "", [name]: scheme + proxy, HTTP_PROXY: `http://${proxy}` };
  const patientFetch = await fetchWith(env);
  for (const host of [`127.0.0.1:${port}`, `localhost:${port}`, "model.invalid"])
    expect(await echo(patientFetch, `http://${host}`)).toBe("hi");
  await echo(await fetchWith({ ...env, HTTP_PROXY: "" }), "https://model.invalid");
  expect(tunnels).toEqual(["model.invalid:80", "model.invalid:443"]);
});

test("a proxy that is no address is named, and its value is not shown", async () => {
  const patientFetch = await fetchWith({ HTTPS_PROXY: "http://me:secret@no where" });
  expect(await echo(patientFetch, "https://model.invalid")).toBe(
    "HTTPS_PROXY must be an address such as http://proxy.example:3128.",
  );
});

test("takes a Request", async () => {
  const { port } = await behindProxy();
  const patientFetch = await fetchWith({});
  const response = await patientFetch(new Request(`http://127.0.0.1:${port}`, { method: "POST", body: "hi" }));
  expect(await response.text()).toBe("hi");
});
