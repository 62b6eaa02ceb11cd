import { tool } from "golem-agent-sdk";

const input = { type: "object", properties: { count: { type: "number" }, note: { type: "string" } } };
const small = Array.from({ length: 999 }, (_, index) =>
  tool({ name: `tool_${index}`, description: `Gives the number ${index}.`, input, run: () => index }),
);

async function callMany({ count }) {
  for (let done = 0; done < count; done++) await small[done % small.length].call({ count: done });
  return `made ${count} calls`;
}

export const tools = [small, tool({ name: "many", description: "Calls the others.", input, run: callMany })];
