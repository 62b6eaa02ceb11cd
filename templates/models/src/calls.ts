import { type LanguageModel, wrapLanguageModel } from "ai";
import type { MessageToolCall } from "golem-agent-sdk";
import { patientFetch } from "golem-agent-sdk/models";
import { findNodeAtLocation, parseTree } from "jsonc-parser";

/** Notes a model's calls with the text of their arguments. The library parses that, which rounds a long number. */
export class CallNotes {
  /** Those of the latest answer. */
  toolCalls: MessageToolCall[] = [];
  #answer: Response | undefined;

  /** The `fetch` for the model's client. */
  readonly fetch: typeof fetch = async (...request) => {
    const response = await patientFetch(...request);
    this.#answer = response.clone();
    return response;
  };

  watch(model: LanguageModel): LanguageModel {
    return wrapLanguageModel({
      model: model as Parameters<typeof wrapLanguageModel>[0]["model"],
      middleware: {
        specificationVersion: "v3",
        wrapGenerate: async ({ doGenerate }) => {
          const result = await doGenerate();
          const sent = argumentsById((await this.#answer?.text()) ?? "");
          this.toolCalls = result.content
            .filter((part) => part.type === "tool-call")
            .map(({ toolCallId: id, toolName: name, input }) => ({
              id,
              type: "function",
              // Arguments that are not JSON stay as they are, and the host tells the model so.
              function: { name, arguments: sent.get(id) ?? (input.trim() || "{}") },
            }));
          return result;
        },
      },
    });
  }
}

/** Anthropic sends arguments as an object, so their text is cut from its answer. OpenAI sends text, and Google's numbers are floats already. */
function argumentsById(answer: string): Map<string, string> {
  const texts = new Map<string, string>();
  const root = parseTree(answer);
  for (const block of (root && findNodeAtLocation(root, ["content"]))?.children ?? []) {
    const input = findNodeAtLocation(block, ["input"]);
    if (input)
      texts.set(findNodeAtLocation(block, ["id"])?.value, answer.slice(input.offset, input.offset + input.length));
  }
  return texts;
}
