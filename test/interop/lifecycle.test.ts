import { afterEach, describe, expect, test } from "vitest";
import { eventually } from "../support/running.js";
import { inBoth, LANGUAGES, MODEL, registeredTwin, stopAll, TOOLS } from "./twins.js";

afterEach(stopAll);

const ONCE = ["--channel", "once=twin:Once"];
const MESSAGE = { CONVERSATION: "chat/7 ?#ü%2F", TEXT: "héllo" };

async function registrationsFor(flags) {
  return inBoth(async (language) => {
    const { callback_url, ...rest } = (await registeredTwin(language, flags, { env: MESSAGE })).registration;
    expect(callback_url).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
    return rest;
  });
}

/** A host whose turn gives each of `streams` in order, one for each time that it is opened. */
function turnWith(...streams) {
  return ({ url }, response) => {
    if (url.endsWith("/turns")) return response.writeHead(202).end('{"id":"t/1"}');
    if (url.startsWith("/v1/turns/")) return response.end(streams.shift());
  };
}

const refusing = (route, status, error) => (request, response) =>
  request.url.endsWith(route) && response.writeHead(status).end(JSON.stringify({ error }));

describe("both", () => {
  test.for([
    [MODEL, { providers: [{ id: "model", chat: true, structured: true, embed: true }] }],
    [["--provider", "p=twin:ChatOnly"], { providers: [{ id: "p", chat: true }] }],
    [["--provider", "p=twin:EmbedOnly"], { providers: [{ id: "p", embed: true }] }],
    [ONCE, { channels: [{ id: "once" }] }],
  ])("register %j alike", async ([flags, offers]) => {
    const registration = { name: "twin", ...offers };
    expect(await registrationsFor(flags)).toEqual({ python: registration, typescript: registration });
  });

  test("register the same tools, but for a wrapped description and a default", async () => {
    const { python, typescript } = await registrationsFor([...TOOLS, ...MODEL, ...ONCE]);
    const [ours, theirs] = [typescript, python].map(({ tools }) => tools.find(({ name }) => name === "repeat"));
    expect([theirs.description, ours.description]).toEqual(["Repeat a text,", "Repeat a text, with nothing between."]);
    expect(theirs.parameters.properties.times).toEqual({ type: "integer" });
    expect(ours.parameters.properties.times).toEqual({ type: "integer", default: 2 });

    ours.description = theirs.description;
    delete ours.parameters.properties.times.default;
    for (const { tools } of [python, typescript]) tools.sort((a, b) => a.name.localeCompare(b.name));
    expect(python.tools).toHaveLength(7);
    expect(typescript).toEqual(python);
  });

  test("send the same beat, and register again when it is refused with 404", async () => {
    const { python, typescript } = await inBoth(async (language) => {
      const { host } = await registeredTwin(language, MODEL, { answer: refusing("/heartbeat", 404, "not found") });
      await eventually(() => expect(host.to("/register")).toHaveLength(2));
      expect(host.to("/register")[1]).toEqual(host.to("/register")[0]);
      return host.to("/heartbeat");
    });
    expect(python).toMatchObject([{ method: "POST", body: { name: "twin" } }]);
    expect(typescript).toEqual(python);
  });

  test("make the same requests for a turn", async () => {
    const { python, typescript } = await inBoth(async (language) => {
      const answer = turnWith('event: done\ndata: {"text":"bye"}\n\n');
      const { host, printed } = await registeredTwin(language, ONCE, { env: MESSAGE, answer });
      await eventually(() => expect(printed()).toContain("reply: bye"));
      return host.requests.filter(({ url }) => url.includes("/turns"));
    });
    expect(python.map(({ url }) => url)).toEqual([
      "/v1/conversations/chat%2F7%20%3F%23%C3%BC%252F/turns",
      "/v1/turns/t%2F1",
    ]);
    expect(typescript).toEqual(python);
  });

  test.for(LANGUAGES)("exit 1 when the channel throws: %s", async (language) => {
    const { child, printed } = await registeredTwin(language, ["--channel", "c=twin:Crash"]);
    expect((await child).exitCode).toBe(1);
    expect(printed()).toContain("the line is dead");
  });

  test.for(LANGUAGES)("serve on after the channel returns, and exit 0 on SIGTERM: %s", async (language) => {
    const answer = turnWith('event: error\ndata: {"error":"no model"}\n\n');
    const { child, printed, ask } = await registeredTwin(language, [...ONCE, ...TOOLS], { env: MESSAGE, answer });
    await eventually(() => expect(printed()).toContain("failure: no model"));
    expect((await ask("/v1/tools/ping", {})).body).toEqual({ result: "pong" });
    child.kill("SIGTERM");
    expect((await child).exitCode).toBe(0);
  });
});

// docs/python.md lists those of these differences that an author would notice.
describe("they differ on purpose about", () => {
  test("a refused registration", async () => {
    const answer = refusing("/register", 409, "the name is taken");
    const { python, typescript } = await inBoth((language) => registeredTwin(language, TOOLS, { answer }));
    await eventually(() => expect(python.host.to("/register").length).toBeGreaterThan(1));
    expect((await typescript.child).exitCode).toBe(1);
    expect(typescript.printed()).toContain("the name is taken");
    expect(typescript.host.to("/register")).toHaveLength(1);
  });

  test("a stream that breaks", async () => {
    const { python, typescript } = await inBoth(async (language) => {
      const answer = turnWith("", 'event: done\ndata: {"text":"bye"}\n\n');
      const { host, printed } = await registeredTwin(language, ONCE, { env: MESSAGE, answer });
      await eventually(() => expect(printed()).toMatch(/(reply|failure): .+\n/));
      expect(host.to("/turns")).toHaveLength(1);
      return printed();
    });
    expect(python).toContain("failure: turn ended without done");
    expect(typescript).toContain("reply: bye");
  });

  test("a failed turn among the events", async () => {
    const { python, typescript } = await inBoth(async (language) => {
      const answer = turnWith('event: log\ndata: {"name":"ping"}\n\nevent: error\ndata: {"error":"no model"}\n\n');
      const { printed } = await registeredTwin(language, ["--channel", "c=twin:Events"], { env: MESSAGE, answer });
      await eventually(() => expect(printed()).toContain("finished"));
      return printed();
    });
    expect(python).toContain("event: log ping\nevent: error -\nfinished");
    expect(typescript).toContain("event: log ping\nfailure: no model\nfinished");
  });

  test("a request from a web page when there is no token", async () => {
    const statuses = await inBoth(async (language) => {
      const { registration } = await registeredTwin(language, TOOLS, { env: { GOLEM_TOKEN: "" } });
      const headers = { origin: "https://page.example" };
      return (await fetch(`${registration.callback_url}/v1/tools/ping`, { method: "POST", headers })).status;
    });
    expect(statuses).toEqual({ python: 200, typescript: 403 });
  });
});
