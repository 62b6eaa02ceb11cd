import { unchanging } from "./in-process.js";
import { extension } from "./project.js";

/**
 * A provider whose model `sees`, is `blind`, takes `pictures` alone, is `picky` about their size, has a `small` context or
 * insists on `turns`. It answers with the messages
 * that it was given, each file as its type and its size, and with how many requests it has refused.
 */
export const seer = unchanging(
  extension(
    `// @ts-nocheck
import { Provider } from "golem-agent-sdk";
import { withFiles, withinContext } from "golem-agent-sdk/models";
let refused = 0;
function refuse(message, status) {
  refused++;
  throw Object.assign(new Error(message), { status });
}
export class Seer extends Provider {
  chat(model, given) {
    return withinContext(model, { messages: given }, (fitted) => withFiles(model, fitted, async (messages) => {
      const types = messages.flatMap(({ files = [] }) => files.map(({ type }) => type));
      if (model === "unwell") refuse("the server had a fault", 500);
      if (model === "blind" && types.length > 0) refuse("image input is not supported", 500);
      if (model === "pictures" && types.includes("application/pdf")) refuse("unsupported content[].type", 400);
      const sizes = messages.flatMap(({ files = [] }) => files.map(({ base64 }) => atob(base64).length));
      if (model === "picky" && sizes.some((size) => size > 100)) refuse("image exceeds the maximum size", 400);
      const tokens = messages.reduce((sum, { content }) => sum + content.length / 4, 0) + 1500 * types.length;
      if (model === "small" && tokens > 8192) refuse("request exceeds the available context size (8192 tokens)", 400);
      if (model === "turns" && messages.some(({ role }, at) => role === "user" && messages[at - 1]?.role === "tool"))
        refuse("Unexpected role 'user' after role 'tool'", 400);
      const shown = messages.map(({ role, content, files }) => ({ role, content, files: files?.map(({ type, base64 }) => type + " " + atob(base64).length) }));
      return { content: JSON.stringify({ messages: shown, refused }) };
    }));
  }
}`,
    { name: "seer", golem: { tools: undefined, provider: { id: "seer", entrypoint: "./index.ts:Seer" } } },
  ),
);
