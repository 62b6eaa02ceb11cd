import { unchanging } from "./in-process.js";
import { extension, withPackages } from "./project.js";

const ASKER = `import { model, type ToolContext } from "golem-agent-sdk";
import { z } from "zod";

const bill = z.object({ total: z.number(), due: z.coerce.date().optional() });
export const tools = {
  ask: (prompt: string, options: Record<string, unknown> = {}) => model.ask(prompt, options),
  async total(prompt: string) {
    const { total, due } = await model.ask(prompt, { schema: bill });
    return [total.toFixed(2), due?.getUTCFullYear()];
  },
  both: (prompts: string[]) => Promise.all(prompts.map((prompt) => model.ask(prompt))),
  look: (type: string, name: string, size = 4) => model.ask("Look.", { files: [new File([new Uint8Array(size)], name, { type })] }),
  leak: () => model.ask("The key is " + process.env.SHOP_KEY),
  impatient: (_: ToolContext) => model.ask("wait", { signal: AbortSignal.timeout(50) }).catch((error) => error.name),
};`;

/** Tools that use `model.ask`. */
export const askerIn = (options) => withPackages(extension(ASKER, { name: "asker", ...options }), ["zod"]);
export const asker = unchanging(askerIn());

/** A provider that answers with its model's name and the last message, and prints when a request for "wait" is ended. */
const PARROT = `// @ts-nocheck
import { Provider, UnsupportedFormat } from "golem-agent-sdk";
export class Parrot extends Provider {
  async chat(model, messages, tools, { signal }) {
    const { role, content } = messages.at(-1);
    if (content === "wait") {
      console.log("waiting");
      await new Promise(() => signal.addEventListener("abort", () => console.log("ended")));
    }
    if (content === "slowly") await new Promise((resolve) => setTimeout(resolve, 700));
    if (content === "fail") throw new Error("402 no credit");
    if (content.startsWith("call ")) return { tool_calls: [{ id: "c", type: "function", function: { name: "ask", arguments: JSON.stringify({ prompt: content.slice(5) }) } }] };
    if (messages[0].content.includes("JSON Schema")) return { content: 'Here:\\n\\\`\\\`\\\`json\\n{"total": 2}\\n\\\`\\\`\\\`' };
    return { content: role === "tool" ? content : model + (process.env.PARROT_KEY?.length ?? "") + ": " + content };
  }
  chatStructured(model) {
    if (model === "plain") throw new UnsupportedFormat();
    return { total: 1 };
  }
}`;
const PARROT_MANIFEST = { tools: undefined, provider: { id: "parrot", entrypoint: "./index.ts:Parrot" } };
export const parrot = unchanging(extension(PARROT, { name: "parrot", golem: PARROT_MANIFEST }));
