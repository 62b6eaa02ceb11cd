// The ten functions as a real extension has them: with Zod schemas, and behind middleware and permission rules.

import { tool, toolset } from "golem-agent-sdk";
import { zodTools } from "./shapes.js";

const counts = new Map();

async function count(call, next) {
  const result = await next(call);
  counts.set(call.name, (counts.get(call.name) ?? 0) + 1);
  return result;
}

export const tools = toolset(
  zodTools.map((options) => tool(options)),
  { middleware: [count] },
);
