import { expect, test } from "vitest";
import { hostHere } from "../../support/in-process.js";
import { extension } from "../../support/project.js";
import { post } from "../../support/running.js";

const SOURCE = `import { Provider } from "golem-agent-sdk";
import { lowerRequest, withFiles, withinContext } from "golem-agent-sdk/models";
export class Fitting extends Provider {
  chat(model, messages, tools) {
    const request = lowerRequest({ messages, tools }, "gemini");
    return withinContext(model, request, (fitted) => withFiles(model, fitted, async () => ({ content: "Done." })));
  }
}`;

test("a provider says what it left out of a request, and only to a host that asks", async () => {
  const golem = { tools: undefined, provider: { id: "fitting", entrypoint: "./index.ts:Fitting" } };
  const host = await hostHere(extension(SOURCE, { golem }), { env: { CONTEXT_BUDGET: "1000" } });
  const call = { id: "1", type: "function", function: { name: "look", arguments: "{}" } };
  const messages = [
    { role: "user", content: "old ".repeat(1000) },
    { role: "assistant", content: "Noted." },
    { role: "user", content: "Look.\n[Attached file: /gone/photo.png]" },
    { role: "assistant", tool_calls: [call] },
    { role: "tool", tool_call_id: "1", content: "long ".repeat(2000) },
  ];
  const body = { model: "any", messages, tools: [{ name: "1st", parameters: { type: "object" } }] };
  const notesWith = async (headers) => (await post(host, "/v1/chat", body, { headers })).notes;
  expect(await notesWith({})).toBeUndefined();
  expect((await notesWith({ "golem-notes": "1" })).leftOut).toEqual([
    expect.stringMatching(/^It left out the tool 1st, because .* its name must match/),
    'It left out the first 2 messages to fit in about 1,000 tokens, and began at: "Look."',
    "It shortened the results or the arguments in 1 message to fit in about 1,000 tokens.",
    expect.stringMatching(/^It left out photo\.png, and told the model: "it is gone/),
  ]);
});
