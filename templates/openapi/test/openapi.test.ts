import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { startHost } from "golem-agent-sdk/testing";
import { afterAll, expect, test } from "vitest";

// In place of the real API: it knows one town, and answers a forecast with the query that it got.
const api = createServer((request, response) => {
  const { pathname, searchParams } = new URL(request.url ?? "", "http://localhost");
  const answer = (status: number, body: object) =>
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  if (pathname === "/v1/forecast") answer(200, Object.fromEntries(searchParams));
  else if (searchParams.get("name") === "São Paulo") answer(200, { results: [{ latitude: -23.5, longitude: -46.6 }] });
  else answer(400, { reason: "no such town" });
});
await once(api.listen(0, "127.0.0.1"), "listening");

const host = await startHost({ env: { WEATHER_API_URL: `http://127.0.0.1:${(api.address() as AddressInfo).port}` } });
afterAll(async () => {
  await host.close();
  api.close();
});

test("finds a town and asks for its forecast, in a turn", async () => {
  host.script(
    { call: "weather_findPlace", args: { name: "São Paulo" } },
    { call: "weather_forecast", args: { latitude: -23.5, longitude: -46.6 } },
    "It will be warm.",
  );
  const { calls } = await host.send("What is the weather in São Paulo?");
  expect(calls.map(({ result }) => JSON.parse(result))).toEqual([
    { results: [{ latitude: -23.5, longitude: -46.6 }] },
    {
      latitude: "-23.5",
      longitude: "-46.6",
      daily: "temperature_2m_min,temperature_2m_max,precipitation_sum",
      timezone: "auto",
    },
  ]);
});

test("a refusal reaches the model with its status and its reason", async () => {
  expect(await host.callAsModel("weather_findPlace", { name: "Atlantis" })).toMatch(/^error: .*400.*no such town/);
});

test("arguments that the document forbids are refused", async () => {
  await expect(host.call("weather_forecast", { latitude: 91, longitude: 0 })).rejects.toMatchObject({
    kind: "invalid_input",
  });
});
