import fc from "fast-check";
import { withinContext } from "golem-agent-sdk/models";
import { afterEach, describe, expect, test, vi } from "vitest";

const [system, user, assistant] = ["system", "user", "assistant"].map((role) => (content) => ({ role, content }));
const SYSTEM = system("You are Golem.");
const bytesOf = (value) => Buffer.byteLength(JSON.stringify(value));
const tools = [{ name: "read", description: "Read.", parameters: {} }];

function round(id, ...results) {
  const calls = results.map((_, at) => ({
    id: `${id}.${at}`,
    type: "function",
    function: { name: "read", arguments: "{}" },
  }));
  return [
    { ...assistant(""), tool_calls: calls },
    ...results.map((content, at) => ({ role: "tool", content, tool_call_id: `${id}.${at}` })),
  ];
}

function chatOf(turns, { words = 100, result } = {}) {
  return Array.from({ length: turns }, (_, at) => [
    user(`question ${at} ${"q".repeat(words)}`),
    ...(result ? round(at, "r".repeat(result)) : []),
    assistant(`answer ${at}`),
  ]).flat();
}

let lastModel = 0;
const newModel = () => `model ${++lastModel}`;

function within(budget, ...messages) {
  vi.stubEnv("CONTEXT_BUDGET", String(budget));
  return withinContext(newModel(), { messages: [SYSTEM, ...messages], tools }, async (fitted) => fitted);
}

afterEach(() => vi.unstubAllEnvs().useRealTimers());

describe("within a budget", () => {
  test("a conversation that fits is sent as it is", async () => {
    const messages = [...chatOf(20, { result: 2000 }), user("now")];
    expect(await within("", ...messages)).toEqual([SYSTEM, ...messages]);
  });

  test("old results are shortened before any turn is left out, and those of this turn stay whole", async () => {
    const now = [user("now"), ...round("now", "n".repeat(9000))];
    const messages = [...chatOf(5, { result: 10_000 }), ...now];
    const fitted = await within(8000, ...messages);
    expect(fitted.map(({ role }) => role)).toEqual([SYSTEM, ...messages].map(({ role }) => role));
    expect(fitted[1]).toEqual(messages[0]);
    expect(fitted[3].content).toMatch(/^r{300,400}\n\[truncated: the full text is 10000 bytes\]$/);
    expect(fitted.slice(-3)).toEqual(now);
  });

  test("then the oldest turns go, and the model is told", async () => {
    const fitted = await within(1000, ...chatOf(100), user("now"));
    expect(fitted[0]).toEqual(SYSTEM);
    expect(fitted[1].content).toMatch(/^\[The earlier part of this conversation was left out.*\]\n\nquestion [89]\d /);
    expect(fitted.slice(-2)).toEqual([assistant("answer 99"), user("now")]);
  });

  test("a turn that is too long by itself keeps its calls, and its latest results as far as they fit", async () => {
    const rounds = ["a", "b", "c"].flatMap((letter) => round(letter, letter.repeat(20_000)));
    const fitted = await within(5000, ...chatOf(3), user("now"), ...rounds, ...round("d", "short", "d".repeat(50_000)));
    const results = fitted.filter(({ role }) => role === "tool").map(({ content }) => content.length);
    expect(results.map((length) => (length > 10_000 ? "most" : length > 100 ? "start" : length))).toEqual([
      ...["start", "start", "start"],
      ...[5, "most"],
    ]);
    expect(bytesOf(fitted) + bytesOf(tools)).toBeLessThanOrEqual(15_000);
  });

  test("the chat before a turn with many results is back once that turn is over", async () => {
    const busy = [user("read all"), ...[1, 2, 3].flatMap((id) => round(id, "x".repeat(20_000))), assistant("Done.")];
    expect((await within(5000, ...chatOf(3), ...busy, user("now")))[1].content).toMatch(/^question 0/);
  });

  test("long arguments of old calls are shortened too, and stay JSON", async () => {
    const writes = [1, 2, 3, 4].flatMap((id) => round(id, "ok"));
    for (const { tool_calls: [call] = [] } of writes)
      if (call) call.function.arguments = JSON.stringify({ path: "a.txt", content: "c".repeat(20_000) });
    const fitted = await within(5000, ...chatOf(3), user("write"), ...writes, assistant("Done."), user("now"));
    expect(fitted[1].content).toMatch(/^question 0/);
    expect(JSON.parse(fitted[8].tool_calls[0].function.arguments)).toEqual({
      path: "a.txt",
      content: expect.stringMatching(/^c+…$/),
    });
  });

  test("a message over the budget is sent whole, and its turn can still use tools", async () => {
    const now = [user("p".repeat(50_000)), ...round("a", "r".repeat(2000))];
    expect((await within(5000, ...now)).slice(1)).toEqual(now);
  });

  test("tools that fill the budget leave the conversation a quarter of it", async () => {
    vi.stubEnv("CONTEXT_BUDGET", "4,000");
    const messages = [SYSTEM, ...chatOf(10), user("now")];
    const many = [{ ...tools[0], description: "d".repeat(20_000) }];
    expect(await withinContext(newModel(), { messages, tools: many }, async (fitted) => fitted)).toEqual(messages);
  });

  test.for(["lots", "32k", "-1", "100"])("a budget of %s is refused", async (budget) => {
    await expect(within(budget, user("now"))).rejects.toThrow(
      /CONTEXT_BUDGET must be a number of tokens .* such as 50000/,
    );
  });

  test("every request of any chat fits, is well formed, and has its whole turn", async () => {
    const text = fc
      .tuple(fc.constantFrom("a", "語", "😀", '"\n'), fc.nat(300))
      .map(([one, times]) => `.${one.repeat(times)}`);
    const result = fc.tuple(text, fc.constantFrom(1, 1, 30)).map(([one, times]) => one.repeat(times));
    const turn = fc.record({
      text,
      rounds: fc.array(fc.array(result, { minLength: 1, maxLength: 3 }), { maxLength: 3 }),
      hasReply: fc.boolean(),
    });
    const property = fc.asyncProperty(fc.array(turn, { minLength: 1, maxLength: 25, size: "max" }), async (turns) => {
      const history = [];
      async function ask(since) {
        const fitted = await within(3000, ...history);
        const kept = history.slice(1 - fitted.length);
        expect(bytesOf(fitted) + bytesOf(tools)).toBeLessThanOrEqual(9000);
        expect([fitted[0], fitted[1].role, kept.length >= history.length - since]).toEqual([SYSTEM, "user", true]);
        expect(fitted[1].content.includes("was left out")).toBe(kept.length < history.length);
        const shapeOf = ({ content, ...rest }) => ({
          ...rest,
          end: rest.role === "tool" ? "" : content.split("]\n\n").at(-1),
        });
        expect(fitted.slice(1).map(shapeOf)).toEqual(kept.map(shapeOf));
      }
      for (const [at, { text, rounds, hasReply }] of turns.entries()) {
        const since = history.push(user(text)) - 1;
        await ask(since);
        for (const [index, results] of rounds.entries()) {
          history.push(...round(`${at}.${index}`, ...results));
          await ask(since);
        }
        if (hasReply) history.push(assistant(text));
      }
    });
    await fc.assert(property, { seed: 31, numRuns: 15 });
  });

  test("nine requests in ten begin with the one before", async () => {
    const history = chatOf(200, { result: 600 });
    const requests = [];
    for (const [at, { role }] of history.entries())
      if (role !== "assistant") requests.push(JSON.stringify(await within(10_000, ...history.slice(0, at + 1))));
    const cuts = requests.filter((request, at) => at > 0 && !request.startsWith(requests[at - 1].slice(0, -1)));
    expect([cuts.length > 5, cuts.length < requests.length / 10]).toEqual([true, true]);
  });
});

describe("a server with a context of 4,096 tokens", () => {
  function serverThatSays(refusal, bytesPerToken = 4) {
    const model = newModel();
    const server = { refused: 0 };
    server.ask = (...messages) =>
      withinContext(model, { messages: [SYSTEM, ...messages] }, async (fitted) => {
        if (bytesOf(fitted) / bytesPerToken <= 4096) return fitted;
        server.refused++;
        throw Object.assign(new Error(refusal.message ?? refusal), refusal.message && refusal);
      });
    return server;
  }
  const long = chatOf(600);

  test.for([
    "400 This model's maximum context length is 4096 tokens. However, your messages resulted in 25000 tokens.",
    "Input tokens exceed the configured limit of 4096 tokens. Your messages resulted in 25000 tokens.",
    "This endpoint's maximum context length is 4096 tokens. However, you requested about 25000 tokens (25000 of text input).",
    "429 Request too large for gpt-6-luna in organization org-1 on tokens per min (TPM): Limit 4096, Requested 25000.",
    "prompt is too long: 25000 tokens > 4096 maximum",
    "The input token count (25000) exceeds the maximum number of tokens allowed (4096).",
    "The input token count exceeds the maximum number of tokens allowed 4096.",
    "request (25000 tokens) exceeds the available context size (4096 tokens), try increasing it",
  ])("refuses once with %s", async (refusal) => {
    const server = serverThatSays(refusal);
    expect((await server.ask(...long, user("now"))).length).toBeGreaterThan(40);
    for (const more of [10, 50, 200]) await server.ask(...chatOf(600 + more), user("now"));
    expect(server.refused).toBe(1);
  });

  test.for([
    "Your input exceeds the context window of this model. Please adjust your input and try again.",
    "input length and `max_tokens` exceed context limit: 25000 + 64000 > 68096",
    "Prompt contains 25000 tokens and 0 draft tokens, too large for model with 4096 maximum context length",
    { message: "Bad request", code: "context_length_exceeded" },
    { message: "Request exceeds the maximum size", status: 413 },
  ])("is found out from %j, which names no limit", async (refusal) => {
    const server = serverThatSays(refusal);
    expect((await server.ask(...long, user("now"))).length).toBeGreaterThan(40);
    const { refused } = server;
    await server.ask(...long, user("now"), assistant("Yes."), user("and now"));
    expect([refused < 7, server.refused]).toEqual([true, refused]);
  });

  test("takes text with a token for each byte", async () => {
    const server = serverThatSays("prompt is too long: 99999 tokens > 4096 maximum", 1);
    expect((await server.ask(...long, user("now"))).at(-2)).toEqual(assistant("answer 599"));
  });

  test("fails a message that cannot fit, with what helps, and answers the next", async () => {
    const server = serverThatSays("prompt is too long: 25000 tokens > 4096 maximum");
    const paste = user("p".repeat(100_000));
    await expect(server.ask(...chatOf(3), paste)).rejects.toThrow(/too long for the model.*Send less at once/);
    expect(server.refused).toBeLessThanOrEqual(2);
    expect((await server.ask(...chatOf(3), paste, assistant("error"), user("now"))).at(-1).content).toMatch(/now$/);
  });

  test("is tried with more again after a day", async () => {
    vi.useFakeTimers({ toFake: ["Date"] });
    const server = serverThatSays("prompt is too long: 25000 tokens > 4096 maximum");
    await server.ask(...long, user("now"));
    vi.setSystemTime(Date.now() + 25 * 3_600_000);
    await server.ask(...long, user("now"));
    expect(server.refused).toBe(2);
  });

  test.for([
    "429 Rate limit reached on tokens per min (TPM): Limit 4096, Used 4000",
    "401 wrong key",
    "500 Context size has been exceeded.",
  ])("is not asked again after %s", async (message) => {
    const server = serverThatSays(message);
    await expect(server.ask(...long, user("now"))).rejects.toThrow(message);
    expect(server.refused).toBe(1);
  });
});
