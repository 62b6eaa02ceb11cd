import { type Message, tool } from "golem-agent-sdk";
import { startHost } from "golem-agent-sdk/testing";
import { afterAll, describe, expect, test, vi } from "vitest";
import { MODELS, settingsFor } from "./settings.js";
import { startStandIns } from "./stand-ins.js";

const { url, state, close } = await startStandIns();
const env = settingsFor(url);

vi.setConfig({ testTimeout: 60_000 });
afterAll(close);

describe.for(MODELS)("%s", (model) => {
  test("refuses a history for its length only once", async ({ onTestFinished }) => {
    const host = await startHost({ env });
    onTestFinished(() => host.close());
    const turns = Array.from({ length: 200 }, (_, at): Message[] => [
      { role: "user", content: `Question ${at}. ${"And more. ".repeat(20)}` },
      { role: "assistant", content: "Yes." },
    ]);
    const ask = () => host.provider("models").chat(model, [...turns.flat(), { role: "user", content: "Go on." }]);
    await ask();
    const { length } = state.requests;
    await ask();
    expect(state.requests).toHaveLength(length + 1);
    expect(JSON.stringify(state.requests.at(-1))).toMatch(/was left out.*Question 199/);
  });

  test("is sent the picture and the PDF that a tool returns, as what they are", async ({ onTestFinished }) => {
    const run = () => ["image/png", "application/pdf"].map((type) => new Blob([`\0${type}`], { type }));
    const tools = [tool({ name: "wait", description: "Draw.", input: { type: "object" }, run })];
    const host = await startHost({ env, tools, model: `models:${model}` });
    onTestFinished(() => host.close());
    await host.send("Draw.");
    const sent = JSON.stringify(state.requests.at(-1));
    for (const type of ["image/png", "application/pdf"])
      expect(sent).toMatch(new RegExp(`${type}(","data":"|;base64,)${btoa(`\0${type}`)}`));
  });
});
