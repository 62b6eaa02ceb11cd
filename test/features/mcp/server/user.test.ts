import { afterAll, describe, expect, test } from "vitest";
import { unchanging } from "../../../support/in-process.js";
import { answering, connect, MODERN, REVISIONS } from "../../../support/mcp-clients.js";
import { serveHttpHere, stdioHere } from "../../../support/mcp-here.js";
import { extension } from "../../../support/project.js";
import { eventually } from "../../../support/running.js";

const folder = unchanging(
  extension(`import { tool, type ToolError, user } from "golem-agent-sdk";
let runs = 0;
const size = tool({ run: () => user.ask("Which size?", { choices: ["s", "m"] }) });
export const tools = {
  size,
  async order() {
    runs++;
    const chosen = await size.call({});
    const [note, isSure] = await Promise.all([user.ask("Any note?"), user.confirm("Sure?")]);
    await user.tell("On its way.");
    return [chosen, note, isSure].join();
  },
  runs: () => runs,
  confirm: () => user.confirm("Sure?"),
  hurried: async () => (await user.ask("Quick?", { timeout: 200 })) ?? "no answer",
  report: () => user.tell("Here.", { files: [new File(["bars"], "chart.png"), new File(["%PDF"], "a.pdf")] }),
  async halfway() {
    await user.tell("Half is deleted.");
    runs++;
    await new Promise(() => {});
  },
  reach: () => user.canReach(),
  kinds: () => Promise.all([user.ask("A?"), user.confirm("B?"), user.tell("C.")].map((sent) => sent.catch((error: ToolError) => error.kind))),
  pay: tool({ permission: "ask", run: (amount: number) => "paid " + amount }),
};`),
);

const http = await serveHttpHere(folder);
afterAll(() => http.stop());

const ANSWERS = { "Which size?": "m", "Any note?": "gift", "Sure?": "yes" };
const FOR_USER = { annotations: { audience: ["user"] } };
const choicesIn = (form) => form.requestedSchema.properties.answer?.enum;

describe.each(REVISIONS)("a client of %s", (revision) => {
  test.each([
    ["stdio", () => stdioHere(folder)],
    ["HTTP", () => http],
  ])("on %s answers the questions of a tool and of the tools that it calls, in one run", async (_name, serve) => {
    const { say, forms } = await connect(await serve(), revision, {
      reply: ({ message }) => (message in ANSWERS ? answering(ANSWERS[message]) : { action: "accept", content: {} }),
    });
    const before = Number(await say("runs"));
    expect(await say("order")).toBe("m,gift,true");
    expect(Number(await say("runs"))).toBe(before + 1);
    expect(Object.fromEntries(forms.map((form) => [form.message, choicesIn(form)]))).toStrictEqual({
      "Which size?": ["s", "m"],
      "Any note?": undefined,
      "Sure?": ["yes", "no"],
      "On its way.": undefined,
    });
    expect(forms).toHaveLength(4);
    expect(await say("reach")).toBe("true");
  });

  test("on stdio is not asked again after always", async () => {
    const { say, forms } = await connect(await stdioHere(folder), revision, { reply: () => answering("always") });
    for (const amount of [1, 2]) expect(await say("pay", { amount })).toBe(`paid ${amount}`);
    expect(forms.map(choicesIn)).toEqual([["yes", "no", "always"]]);
  });

  test("gives consent only by a yes", async () => {
    let next = answering("yes");
    const { say, forms } = await connect(http, revision, { reply: () => next });
    expect(await say("pay", { amount: 5 })).toBe("paid 5");
    expect(forms[0].message).toContain('Tool: pay\nArguments: {"amount":5}');
    for (const [reply, reason] of [
      [answering("no"), "approval was refused"],
      [{ action: "decline" }, "approval was refused"],
      [{ action: "cancel", content: { answer: "yes" } }, "no answer came"],
      [{ action: "accept", content: {} }, "no answer came"],
      [answering("maybe"), "no answer came"],
    ]) {
      next = reply;
      expect(await say("pay", { amount: 5 })).toContain(reason);
      expect(await say("confirm")).toBe("false");
    }
  });

  test.each([
    ["no elicitation", {}],
    ["elicitation by URL alone", { elicitation: { url: {} } }],
  ])("with %s cannot be asked, and is told why", async (_name, capabilities) => {
    const { say, client } = await connect(http, revision, { capabilities });
    expect(await say("pay", { amount: 5 })).toMatch(/pay was denied.*does not support elicitation/);
    expect((await client.callTool({ name: "kinds", arguments: {} })).content).toEqual([
      { type: "text", text: '["unavailable","unavailable",null]' },
      { type: "text", text: "C.", ...FOR_USER },
    ]);
    expect(await say("reach")).toBe("false");
  });

  test("gets the files of a message with the result, a picture as one", async () => {
    const { client, forms } = await connect(http, revision, { reply: () => answering("") });
    expect((await client.callTool({ name: "report", arguments: {} })).content).toEqual([
      { type: "text", text: "ok" },
      { type: "text", text: "Here.", ...FOR_USER },
      { type: "image", mimeType: "image/png", data: btoa("bars"), ...FOR_USER },
      {
        type: "resource",
        resource: { uri: "attachment:///a.pdf", mimeType: "application/pdf", blob: btoa("%PDF") },
        ...FOR_USER,
      },
    ]);
    expect(forms).toEqual([]);
  });

  test("is asked only about its own calls", async () => {
    let asked = 0;
    const whenBothAreAsked = (answer) => async () => {
      asked++;
      await eventually(() => expect(asked).toBe(2));
      return answering(answer);
    };
    const clients = [];
    for (const answer of ["s", "m"]) clients.push(await connect(http, revision, { reply: whenBothAreAsked(answer) }));
    expect(await Promise.all(clients.map(({ say }) => say("size")))).toEqual(["s", "m"]);
  });

  test("does not approve another client's calls with always", async () => {
    const generous = await connect(http, revision, { reply: () => answering("always") });
    const strict = await connect(http, revision, { reply: () => answering("no") });
    for (const amount of [1, 2]) expect(await generous.say("pay", { amount })).toBe(`paid ${amount}`);
    // Over HTTP, nothing tells one client of the newer revision from another.
    const offered = revision === MODERN ? Array(2).fill(["yes", "no"]) : [["yes", "no", "always"]];
    expect(generous.forms.map(choicesIn)).toEqual(offered);
    expect(await strict.say("pay", { amount: 3 })).toContain("approval was refused");
  });
});

test("a question that is not answered in time is withdrawn", async () => {
  let isWithdrawn = false;
  const reply = async (_form, signal) => {
    await eventually(() => expect(signal.aborted).toBe(true));
    isWithdrawn = true;
    return { action: "cancel" };
  };
  const { say } = await connect(http, "2025", { reply });
  expect(await say("hurried")).toBe("no answer");
  await eventually(() => expect(isWithdrawn).toBe(true));
});

test("a call that is cancelled withdraws its approval", async () => {
  const stop = new AbortController();
  let isWithdrawn = false;
  const reply = async (_form, signal) => {
    stop.abort();
    await eventually(() => expect(signal.aborted).toBe(true));
    isWithdrawn = true;
    return answering("yes");
  };
  const { call } = await connect(http, "2025", { reply });
  await expect(call("pay", { amount: 5 }, { signal: stop.signal })).rejects.toThrow();
  await eventually(() => expect(isWithdrawn).toBe(true));
});

test.each([
  ["2025", "HTTP", async () => http],
  ...REVISIONS.map((revision) => [revision, "stdio", () => stdioHere(folder)]),
])(
  "what a cancelled call told goes with that client's next result, once: %s over %s",
  async (revision, _way, serve) => {
    const server = await serve();
    const { call, say } = await connect(server, revision);
    const [before, stop] = [Number(await say("runs")), new AbortController()];
    const calling = call("halfway", {}, { signal: stop.signal });
    await eventually(async () => expect(Number(await say("runs"))).toBe(before + 1));
    stop.abort();
    await expect(calling).rejects.toThrow();
    const toldWith = async (calls) => (await calls("reach")).content.slice(1);
    expect(await toldWith((await connect(http, "2025")).call)).toEqual([]);
    await eventually(async () =>
      expect(await toldWith(call)).toEqual([{ type: "text", text: "Half is deleted.", ...FOR_USER }]),
    );
    expect(await toldWith(call)).toEqual([]);
  },
);

test("an answer in rounds is good only for the call that asked, and only once", async () => {
  const { client } = await connect(http, MODERN, { reply: () => answering("no") });
  const send = (amount, round = {}) =>
    client.request(
      { method: "tools/call", params: { name: "pay", arguments: { amount }, ...round } },
      { allowInputRequired: true },
    );
  const { requestState, inputRequests } = await send(1);
  const inputResponses = { [Object.keys(inputRequests)[0]]: answering("yes") };
  expect(await send(1, { inputResponses })).toMatchObject({ resultType: "input_required" });
  await expect(send(1000, { requestState, inputResponses })).rejects.toThrow("requestState");
  expect(await send(1, { requestState, inputResponses })).toMatchObject({ content: [{ text: "paid 1" }] });
  await expect(send(1, { requestState, inputResponses })).rejects.toThrow("requestState");
});
