import { readFile } from "node:fs/promises";
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { typeOfFile } from "../../core/call/results/files.js";
import { attachedFileLine, withoutFileLines } from "../../core/call/results/parts.js";
import type { Extension } from "../../core/extension/extension.js";
import { GolemError } from "../../core/protocol/errors.js";
import { MODEL_REQUEST_MS } from "../../core/protocol/limits.js";
import { Backoff } from "../../core/util/backoff.js";
import { describeThrown } from "../../core/util/thrown.js";
import { seconds } from "../../core/util/waiting.js";
import { transcribe } from "../../host/providers/transcribe.js";
import { presentPath } from "./files.js";
import { escapeMarkdown } from "./markdown.js";
import { mayPass } from "./turns.js";

/**
 * Puts the words of a message's voice notes in its text, in place of their files. `problem` is Markdown for the sender.
 * The text is empty if nothing is left that the agent could answer.
 */
export async function hear(
  extension: Extension,
  { text, voice = [] }: { text: string; voice?: string[] },
  stop: AbortSignal,
): Promise<{ text: string; problem?: string }> {
  let heard = text;
  let unread = text;
  let problem: string | undefined;
  for (const path of voice) {
    const line = attachedFileLine(path);
    const outcome = await wordsOf(extension, path, stop);
    if ("words" in outcome)
      heard = heard.replace(
        line,
        () => `${withoutFileLines(outcome.words)}\n[Transcribed from the voice note ${path}]`,
      );
    else {
      ({ problem } = outcome);
      unread = unread.replace(line, "");
    }
  }
  return { text: unread.trim() ? heard : "", problem };
}

async function wordsOf(
  extension: Extension,
  path: string,
  stop: AbortSignal,
  backoff = new Backoff(),
): Promise<{ words: string } | { problem: string }> {
  const late = AbortSignal.timeout(MODEL_REQUEST_MS);
  try {
    const file = new File([await readFile(presentPath(extension, path))], basename(path), { type: typeOfFile(path) });
    const answer = await transcribe(extension, file, AbortSignal.any([stop, late]));
    if ("reasons" in answer) return { problem: noneCan(answer.reasons) };
    const words = answer.text.trim();
    return words ? { words } : { problem: "I heard no words in that voice note." };
  } catch (error) {
    stop.throwIfAborted();
    // A message waits for a host that is away, and so does this.
    if (error instanceof GolemError && error.status === undefined && mayPass(error) && !late.aborted) {
      extension.log.warn(`a voice note waits: ${error.message}.`);
      await sleep(backoff.delayAfter(0), undefined, { signal: stop });
      return wordsOf(extension, path, stop, backoff);
    }
    const cause = late.aborted ? `it took over ${seconds(MODEL_REQUEST_MS)}` : describeThrown(error);
    return { problem: `That voice note could not be transcribed: ${escapeMarkdown(extension.secrets.redact(cause))}` };
  }
}

/** `reasons` are those of providers that could transcribe with other settings, and so need not be installed again. */
function noneCan(reasons: string[]): string {
  const fix =
    reasons.length > 0
      ? `Change that with \`golem config\`, or install another provider that transcribes: the templates \`openai\` and \`models\` both can.`
      : "Golem needs a provider that transcribes, such as the one that `golem install --template openai` installs.";
  return ["I cannot listen to voice notes yet, so please write.", ...reasons.map(escapeMarkdown), fix].join("\n\n");
}
