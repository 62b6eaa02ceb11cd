// The same extension as twin.py.

import {
  Channel,
  type Client,
  GolemError,
  type Integer,
  type JsonSchemaFormat,
  type Message,
  Provider,
  type Reply,
  type ToolDef,
  UnsupportedFormat,
} from "golem-agent-sdk";

/** Greet somebody. */
function greet(name: string) {
  return `Hello, ${name}!`;
}

/** Take an order. */
function order(dish: string, count: Integer, price: number, hot: boolean) {
  return { dish, count, price, hot };
}

/**
 * Repeat a text,
 * with nothing between.
 */
function repeat(text: string, times: Integer = 2) {
  return text.repeat(times);
}

/** Answer. */
function ping() {
  return "pong";
}

/** Give the value of some JSON. */
function parse(text: string): unknown {
  return JSON.parse(text);
}

/** Give nothing. */
function forget() {}

/** Fail with a message. */
function fail(message: string): string {
  throw new Error(message);
}

export const tools = [greet, order, repeat, ping, parse, forget, fail];

export class Model extends Provider {
  override chat(model: string, messages: Message[], tools: ToolDef[]): Reply {
    const last = messages.at(-1) as Message;
    if (model === "broken") throw new Error("out of credit");
    if (model === "impostor") return { role: "user", content: "hello" };
    if (model === "inspect") return { role: "assistant", content: `${tools.length} tools` };
    if (last.role === "user" && tools.some((tool) => tool.name === "greet")) {
      const call = { name: "greet", arguments: JSON.stringify({ name: last.content }) };
      return { role: "assistant", tool_calls: [{ id: "call_1", type: "function", function: call }] };
    }
    const lastTwo = messages.slice(-2).map(({ role, content }) => `${role}:${content}`);
    return { role: "assistant", content: lastTwo.join("|") };
  }

  override chatStructured(model: string, messages: Message[], { name, strict, schema }: JsonSchemaFormat) {
    if (model === "plain") throw new UnsupportedFormat("this model has no schemas");
    if (model === "terse") throw new UnsupportedFormat();
    return { name, strict, schema, asked: messages.at(-1)?.content };
  }

  override embed(model: string, texts: string[]) {
    return model === "lossy" ? [] : texts.map((text) => [text.length, 0.5]);
  }
}

export class ChatOnly extends Provider {
  override chat(): Reply {
    return { role: "assistant", content: "hello" };
  }
}

export class EmbedOnly extends Provider {
  override embed(_model: string, texts: string[]) {
    return texts.map(() => [1]);
  }
}

function printFailure(error: unknown) {
  if (!(error instanceof GolemError)) throw error;
  console.log("failure:", error.message);
}

/** Sends one message, and prints what comes of it. */
export class Once extends Channel {
  async run(client: Client) {
    const { CONVERSATION = "", TEXT = "" } = process.env;
    await client.send(CONVERSATION, this.id, TEXT).then((reply) => console.log("reply:", reply), printFailure);
  }
}

/** Prints the kind and the tool of each event of one turn. */
export class Events extends Channel {
  async run(client: Client) {
    try {
      for await (const event of client.streamTurn(await client.postTurn("events", this.id, process.env.TEXT ?? ""))) {
        console.log("event:", event.type, "name" in event ? event.name : "-");
      }
    } catch (error) {
      printFailure(error);
    }
    console.log("finished");
  }
}

export class Crash extends Channel {
  run() {
    throw new Error("the line is dead");
  }
}
