import { basename } from "node:path";
import { noteLeftOut, originActivity } from "../../core/extension/activity.js";
import type { Extension } from "../../core/extension/extension.js";
import type { Message } from "../../core/protocol/wire.js";
import { describeThrown } from "../../core/util/thrown.js";
import { chooseFiles, type Named, PDF, REFUSED, type WithFiles, withNamed } from "./named-files.js";
import { limitIn, refusedWithFiles, statusOf } from "./refusals.js";
import { inTurns, isMemoryRequest } from "./request.js";

const REFUSALS = [400, 404, 413, 415, 422];
/** llama.cpp and Ollama answer 500 to a picture that the model cannot take, as any server does to a passing fault. */
const NAMES_FILES = /image|vision|multimodal|content part/i;
const NAMES_ROLES = /\broles?\b.{0,40}\b(after|alternate)/i;
const REMEMBERED_MS = 60 * 60_000;

/** A refusal does not say whether the model or the file is at fault, so only the pair of them is remembered, with its time. */
const refusedPairs = new WeakMap<Extension, Map<string, number>>();

export async function askWithFiles<Answer>(
  extension: Extension,
  model: string,
  messages: Message[],
  ask: (messages: WithFiles<Message>[]) => Promise<Answer>,
): Promise<Answer> {
  if (isMemoryRequest(messages)) return ask(messages);
  const refused = refusedPairs.get(extension) ?? new Map<string, number>();
  refusedPairs.set(extension, refused);
  for (const [pair, at] of refused) if (Date.now() - at > REMEMBERED_MS) refused.delete(pair);
  const named = chooseFiles(messages, (path) => refused.has(`${model}\n${path}`));
  const loaded = named.filter(({ file }) => file);
  const untried = suspectsAmong(loaded);
  let dropped: Named[] = [];
  let needsTurns = false;
  for (let refusal: unknown; ; ) {
    const chosen = named.map((one) => (dropped.includes(one) ? { ...one, file: undefined, whyNot: REFUSED } : one));
    const sent = withNamed(messages, chosen);
    noteLeftOut(
      "files",
      chosen.flatMap(({ path, whyNot }) =>
        whyNot ? `It left out ${basename(path)}, and told the model: "${whyNot}".` : [],
      ),
    );
    try {
      const answer = await ask(needsTurns ? inTurns(sent) : sent);
      if (refusal) extension.log.info(`the model answered without a file that it refused: ${describeThrown(refusal)}`);
      for (const { path } of dropped) refused.set(`${model}\n${path}`, Date.now());
      Object.assign(originActivity() ?? {}, { shownFiles: loaded.length - dropped.length });
      return answer;
    } catch (error) {
      if (dropped.length === loaded.length || !mayBeForFiles(error, messages)) {
        if (dropped.length < loaded.length) refusedWithFiles.add(Object(error));
        throw error;
      }
      // Mistral, and chat templates that insist on turns, take no user's message straight after a result.
      if (!needsTurns && NAMES_ROLES.test(describeThrown(error))) needsTurns = true;
      else [refusal, dropped] = [error, untried.shift() ?? loaded];
    }
  }
}

function mayBeForFiles(error: unknown, messages: Message[]): boolean {
  const status = statusOf(error);
  // Earlier turns make way for a file, and `withinContext` sees to that.
  if (status !== 413 && limitIn(error) !== undefined)
    return messages.filter(({ role }) => role === "user").length === 1;
  return REFUSALS.includes(status) || (status === 500 && NAMES_FILES.test(describeThrown(error)));
}

/** What to try without, before trying without all: many servers take no PDF, no very large picture, or only one. */
function suspectsAmong(files: Named[]): Named[][] {
  const sizeOf = ({ file }: Named): number => file?.base64.length ?? 0;
  const pdfs = files.filter(({ file }) => file?.type === PDF);
  const largest = files.toSorted((a, b) => sizeOf(b) - sizeOf(a)).slice(0, 1);
  const groups = [pdfs, largest, files.slice(0, -1)].filter(({ length }) => length > 0 && length < files.length);
  return [...new Map(groups.map((group) => [group.map(({ path }) => path).join("\n"), group])).values()];
}
