import { setTimeout as sleep } from "node:timers/promises";
import { tool } from "golem-agent-sdk";

const input = { type: "object", properties: { count: { type: "number" }, note: { type: "string" } } };
const small = Array.from({ length: 998 }, (_, index) =>
  tool({ name: `tool_${index}`, description: `Gives the number ${index}.`, input, run: () => index }),
);

async function callMany({ count }) {
  for (let done = 0; done < count; done++) await small[done % small.length].call({ count: done });
  return `made ${count} calls`;
}

/** Prints as many lines as the inspector keeps, and then 50 a second. */
async function chatter({ count }) {
  for (let done = -1000; done < count; done++) {
    console.log(`${"some words ".repeat(172)}${done}`);
    if (done >= 0) await sleep(20);
  }
  console.log("the last line");
}

export const tools = [
  small,
  tool({ name: "many", description: "Calls the others.", input, run: callMany }),
  tool({ name: "chatter", description: "Prints long lines.", input, run: chatter }),
];
