import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { latestExtension, unchanging } from "./in-process.js";
import { extension, withPackages } from "./project.js";
import { calling, recordedDev } from "./recorded-dev.js";

// A person and a model who act at random, one thing at a time, and each time only when all has come to rest.

/** Each time limit of the tools has this length. None is waited for: the test ends it once its question has come. */
export const LIMIT = 777_777;

/** A call's plan has branches that run side by side. Each step waits for something, and then notes what came of it. */
const TOOLS = `import { model, type ToolContext, tool, toolset, user } from "golem-agent-sdk";

const { log, waiting } = (globalThis as any).probe;
const note = (text: string) => (log.push(text), log.join(" "));
const erase = tool({ name: "erase", permission: "ask", run: (id: string) => (note("erased" + id), "erased") });
const expiring = tool({ name: "expiring", permission: "ask", run: (id: string) => note("expired" + id) });
const hasty = tool({ name: "hasty", timeout: ${LIMIT}, run: async (id: string) => note("hasty" + (await user.ask(id))) });
const curt = tool({ name: "curt", timeout: ${LIMIT}, run: async (id: string) => note("curt" + (await model.ask(id))) });
const steps: Record<string, (id: string) => Promise<unknown>> = {
  approve: (id) => erase.call({ id }),
  ask: (id) => user.ask(id),
  confirm: (id) => user.confirm(id),
  model: (id) => model.ask(id),
  askLate: (id) => user.ask(id + " late", { timeout: ${LIMIT} }),
  approveLate: (id) => expiring.call({ id: id + " late" }),
  toolLate: (id) => hasty.call({ id: id + " late" }),
  modelLate: (id) => curt.call({ id: id + " late" }),
};
async function follow(id: string, plan: string[][], { signal }: ToolContext) {
  note(id);
  const places = plan.map(() => "");
  waiting.set(id, places);
  await Promise.all(plan.map(async (branch, at) => {
    for (const [index, step] of branch.entries()) {
      if (signal.aborted) break;
      const place = (places[at] = id + "." + at + "." + index);
      const outcome = await steps[step]!(place).catch(({ kind }) => kind);
      // Branches that go on in the same instant, as at a stop or under "always", would race to note more than this.
      if (!signal.aborted && outcome !== "erased") note(place + "=" + outcome);
    }
    places[at] = "";
  }));
  if (signal.aborted) note(id + " stopped");
  waiting.delete(id);
  return log.join(" ");
}
const plain = (id: string, plan: string[][], context: ToolContext) => follow(id, plan, context);
const guarded = tool({ name: "guarded", permission: "ask", run: (id: string, plan: string[][], context: ToolContext) => follow(id, plan, context) });
/** @background */
const behind = (id: string, plan: string[][], context: ToolContext) => follow(id, plan, context);
async function hang(id: string, { signal }: ToolContext) {
  waiting.set(id, ["hang"]);
  await new Promise((resolve) => signal.addEventListener("abort", resolve));
  waiting.delete(id);
}
export const tools = toolset([plain, guarded, behind, hang, erase, expiring, hasty, curt], { approveTimeout: ${LIMIT} });`;

export const planner = () => unchanging(withPackages(extension(TOOLS), ["golem-agent-sdk"]));

/** What the next extension to start notes its effects in, and where each branch of its calls is waiting. */
export function newProbe() {
  globalThis.probe = { log: [], waiting: new Map() };
  return globalThis.probe;
}

const WAITS = ["approve", "approve", "ask", "confirm", "model"];
const LATE = ["askLate", "approveLate", "toolLate", "modelLate"];
const ACTIONS = 24;

class Conversation {
  /** The questions and the requests to the model that await an answer, by their ids. */
  open = new Map();
  /** The calls that have not ended, by the host's ids. */
  calls = new Map();
  turns = [];
  count = 0;

  constructor(seed, happened, expire) {
    this.numbers = fc.sample(fc.noBias(fc.nat()), { seed, numRuns: 2000 });
    this.note = (kind) => happened.set(kind, (happened.get(kind) ?? 0) + 1);
    this.expire = expire;
    this.probe = newProbe();
  }

  pick = (items) => items[this.numbers.pop() % items.length];

  async start(folder, options) {
    const onQuestion = ({ kind, text }, { answer, signal }) => this.opened(kind, text, answer, signal);
    Object.assign(this, await recordedDev([folder], onQuestion, options));
    this.host.asks.script = ([{ content }], signal) =>
      new Promise((resolve, reject) => {
        this.opened("model", content, (text) => (text ? resolve(text) : reject(new Error("overloaded"))), signal);
        signal.addEventListener("abort", () => reject(signal.reason));
      });
    this.host.events
      .on("tool-called", ({ id, name, args, turn }) =>
        this.calls.set(id, { id: JSON.parse(args).id, turn, isLeaving: name === "behind" || name === "sample_task" }),
      )
      .on("tool-answered", ({ id }, text) => {
        const task = /^This call goes on as task (\w+)/.exec(text)?.[1];
        if (task) Object.assign(this.calls.get(id) ?? {}, { task, turn: undefined, isLeaving: false });
        else this.calls.delete(id);
      })
      .on("task", (_extension, { state }, path) => {
        if (["done", "failed", "cancelled"].includes(state)) this.calls.delete(path?.split("/")[0]);
      });
    latestExtension().events.on("call-began", (own) => Object.assign(this.calls.get(own.remoteParent) ?? {}, { own }));
  }

  opened(kind, text, answer, signal) {
    if (text.includes(" late")) {
      this.note(`timeout of ${kind}`);
      return this.expire();
    }
    const [id] = /#[\d.]+/.exec(text);
    this.open.set(id, { id, kind, answer });
    signal.addEventListener("abort", () => this.open.delete(id));
  }

  get running() {
    return this.turns.filter(({ turn }) => (turn.record.reply ?? turn.record.error) === undefined);
  }

  async rest() {
    const isBlocked = ({ id, isLeaving }) => {
      const places = this.probe.waiting.get(id)?.filter(Boolean) ?? [id];
      return !isLeaving && places.length > 0 && places.every((place) => place === "hang" || this.open.has(place));
    };
    const isAtRest = () => {
      const calls = [...this.calls.values()];
      const isWaiting = (one) =>
        one.reply ||
        calls.some(({ turn }) => turn === one.turn) ||
        this.running.find(({ conversation }) => conversation === one.conversation) !== one;
      const ids = [...this.probe.waiting.keys(), ...this.open.keys()];
      const hasOwner = (id) => calls.some((call) => call.id === id.split(".")[0]);
      return calls.every(isBlocked) && this.running.every(isWaiting) && ids.every(hasOwner);
    };
    do await sleep(1);
    while (!isAtRest());
  }

  post(conversation) {
    const stop = new AbortController();
    const one = { conversation, stop };
    const script = () =>
      new Promise((resolve, reject) => {
        one.reply = (reply) => {
          one.reply = undefined;
          if (reply) resolve(reply);
          else reject(stop.signal.reason);
        };
      });
    one.turn = this.host.chat.say({ conversation, channel: "dev", text: "Go." }, { script, signal: stop.signal });
    this.turns.push(one);
    return one;
  }

  stop(one) {
    const call = [...this.calls.values()].find(({ turn }) => turn === one.turn);
    this.note(call ? "stop of a call" : one.reply ? "stop of the model" : "stop in the queue");
    if (call) call.isLeaving = true;
    one.stop.abort(new Error("it was stopped"));
    one.reply?.();
  }

  newCall(tools) {
    const [tool, id] = [this.pick(tools), `#${++this.count}`];
    if (tool === "hang") return [tool, { id }];
    if (tool === "late") return [this.pick(["expiring", "hasty", "curt"]), { id: `${id} late` }];
    const branch = (steps) => Array.from({ length: this.pick([1, 1, 2]) }, () => this.pick(steps));
    // Nothing orders a time limit and a branch beside it, so only a lone branch has one.
    const branches = this.pick([0, 1, 1, 2, 3]);
    return [
      tool,
      { id, plan: Array.from({ length: branches }, () => branch(branches > 1 ? WAITS : [...WAITS, ...LATE])) },
    ];
  }

  answer({ id, kind, answer }) {
    const [call, ...place] = id.split(".");
    const beside = [...this.open.values()].filter((one) => one.id !== id && one.id.startsWith(`${call}.`));
    if (kind === "approve" && beside.some((one) => one.kind === "approve" && one.id < id))
      this.note("approvals out of order");
    if (Number(call.slice(1)) < this.count) this.note("answer after later calls");
    const choices = { approve: ["yes", "yes", "yes", "no", "no", "always"], confirm: ["yes", "no"] }[kind];
    const given = this.pick([...(choices ?? ["a", "b", place.join("")]), undefined]);
    this.note(kind === "approve" ? `approval: ${given}` : `${kind}: ${given ? "answer" : "none"}`);
    this.open.delete(id);
    answer(given);
  }

  /** All that could be done now. What is listed several times is more likely. */
  actions() {
    const times = (count, action) => Array(count).fill(action);
    const calls = [...this.calls.values()];
    const tasks = calls.filter(({ task }) => task);
    const ofModel = ({ reply }) => [
      ...times(4, () =>
        reply(calling(this.newCall(["plain", "plain", "guarded", "behind", "behind", "late", "hang"]))),
      ),
      () => reply(calling(this.newCall(["plain", "guarded"]), this.newCall(["plain", "behind"]))),
      () => reply({ content: "Done." }),
      ...tasks.slice(0, 1).map(({ task }) => () => {
        this.note("cancelled task");
        reply(calling(["sample_task", { id: task, action: "cancel" }]));
      }),
    ];
    const outlast = (call) => () => {
      this.note("call that outlasts the host's patience");
      call.isLeaving = true;
      void call.own.becomeTask();
    };
    return [
      ...this.running.flatMap((one) => [() => this.stop(one), ...(one.reply ? ofModel(one) : [])]),
      ...[...this.open.keys()].sort().flatMap((id) => times(2, () => this.answer(this.open.get(id)))),
      ...calls.filter(({ turn }) => turn).map(outlast),
      ...(this.running.length < 2 ? [() => this.post(this.pick(["a", "a", "b"]))] : []),
    ];
  }

  async hold() {
    for (let count = 0; count < ACTIONS; count++) {
      this.pick(this.actions())();
      await this.rest();
      if (new Set([...this.calls.values()].flatMap(({ turn }) => turn ?? [])).size > 1) this.note("calls of two turns");
    }
    for (const one of this.running.toReversed()) {
      this.stop(one);
      await this.rest();
    }
    // The last call shows all the effects.
    const last = this.post("a");
    for (const reply of [calling(["plain", { id: "#0", plan: [] }]), { content: "Done." }]) {
      await this.rest();
      last.reply(reply);
    }
    await last.turn.ended;
    if (this.open.size > 0) this.note("task that still waits");
  }
}

/** Gives the recording, and the effects in their order. `happened` counts what occurred, and `expire` ends a time limit. */
export async function randomConversation(seed, folder, { happened, expire, options }) {
  const conversation = new Conversation(seed, happened, expire);
  await conversation.start(folder, options);
  try {
    await conversation.hold();
    const { recorder, probe, turns } = conversation;
    return { recording: recorder.recordingOf(), effects: [...probe.log], posted: turns.length };
  } finally {
    await conversation.kit.close();
  }
}
