import { lowerRequest, withFiles, withinContext } from "golem-agent-sdk/models";
import { atMost, LINEAR } from "../report.js";
import { interleave } from "../sampling.js";

const BUDGET = 50_000;
const BYTES_PER_TOKEN = 3;
const SENTENCE = 'She said "the café opens at nine", and wrote it down.\n';
const SYSTEM = { role: "system", content: SENTENCE.repeat(40) };
const TOOLS = Array.from({ length: 20 }, (_, at) => ({
  ...{ name: `tool${at}`, description: SENTENCE.repeat(5) },
  parameters: { type: "object", properties: { text: { type: "string" } } },
}));

/** Every other turn calls one or two tools. One result in ten is as long as a result may be. */
function* chat() {
  const text = (sentences) => SENTENCE.repeat(sentences);
  for (let turn = 0, results = 0; ; turn++) {
    yield { role: "user", content: `${turn}. ${text(1 + (turn % 5))}` };
    for (let round = 0; round < [0, 1, 0, 2][turn % 4]; round++) {
      const id = `call_${++results}`;
      const call = { id, type: "function", function: { name: "tool0", arguments: '{"text":"café"}' } };
      yield { role: "assistant", content: "", tool_calls: [call] };
      yield { role: "tool", tool_call_id: id, content: text(results % 10 ? 5 + ((results * 7) % 60) : 580) };
    }
    yield { role: "assistant", content: text(2 + ((turn * 3) % 20)) };
  }
}

/** What both provider templates would send. */
function requestFor(history) {
  return withinContext("model", { messages: [SYSTEM, ...history], tools: TOOLS }, (fitted) => {
    const { messages, tools } = lowerRequest({ messages: fitted, tools: TOOLS }, "openai");
    return withFiles("model", messages, async (seen) => JSON.stringify({ tools, messages: seen }));
  });
}

function historyOf(bytes) {
  const history = [];
  let size = 0;
  for (const message of chat()) {
    history.push(message);
    size += Buffer.byteLength(JSON.stringify(message));
    if (size >= bytes && message.role === "user") return history;
  }
}

/** Whether a long chat stays within the default budget and keeps its prompt cache, and what fitting it costs. */
export async function history({ quick }) {
  process.env.CONTEXT_BUDGET = String(BUDGET);
  const [messages, sizes] = [[], []];
  let [before, continued] = ["", 0];
  for (const message of chat()) {
    if (messages.push(message) > (quick ? 400 : 2000)) break;
    if (message.role === "assistant") continue;
    const request = await requestFor(messages);
    sizes.push(Buffer.byteLength(request) / BYTES_PER_TOKEN);
    if (before && request.startsWith(before.slice(0, -"]}".length))) continued++;
    before = request;
  }
  const [largest, share] = [Math.max(...sizes), continued / (sizes.length - 1)];
  const times = await interleave(
    { tenth: historyOf(1e6), whole: historyOf(1e7) },
    { rounds: quick ? 1 : 21 },
    async (one) => {
      const startedAt = performance.now();
      await requestFor(one);
      return performance.now() - startedAt;
    },
  );
  const count = (messages.length - 1).toLocaleString("en");
  return {
    rows: [
      {
        title: `The largest request of a chat of ${count} messages (tokens)`,
        samples: { ours: [largest] },
        targets: [atMost(1, [largest], [BUDGET], "the budget")],
      },
      {
        title: "Its requests that begin with the one before (%)",
        samples: { ours: [100 * share] },
        targets: [{ text: "at least 90", holds: share >= 0.9 }],
      },
      { title: "Fitting a 1 MB history (ms)", samples: { ours: times.tenth } },
      {
        title: "Fitting a 10 MB history (ms)",
        samples: { ours: times.whole },
        targets: [atMost(LINEAR, times.whole, times.tenth, "a tenth")],
      },
    ],
    notes: [
      `Sent whole, that chat's last request would be ${Math.round(JSON.stringify(messages).length / BYTES_PER_TOKEN).toLocaleString("en")} tokens.`,
    ],
  };
}
