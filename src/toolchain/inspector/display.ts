import { UNKNOWN_TYPE } from "../../core/call/results/parts.js";
import type { Secrets } from "../../core/extension/secrets/secrets.js";
import { shorten } from "../../core/util/text.js";
import { Marks } from "./marks.js";
import type { Entry } from "./timeline.js";
import type { Details, Step } from "./wire.js";

const LINE_LENGTH = 160;
/** The chat shows what people and the agent say from the steps alone. */
const MESSAGE_LENGTH = 20_000;

/** Makes of a step what the page is given. Secrets are hidden only now, since one may become known late. */
export class Display {
  readonly marks: Marks;
  readonly #secrets: Secrets;

  constructor(secrets: Secrets) {
    this.#secrets = secrets;
    this.marks = new Marks(secrets);
  }

  step(entry: Entry): Step {
    const { step, details } = entry;
    const { kind, progress, choices } = step;
    const length = kind === "turn" || kind === "question" ? MESSAGE_LENGTH : LINE_LENGTH;
    // A secret that was cut in half would go unrecognised, so a text is shortened last.
    const shown = (text: string, most = length): string => shorten(this.#secrets.redactData(text), most);
    // On Node 20, members that follow a spread are slow to add, which doubled the time to send a full timeline.
    return Object.assign({}, step, {
      name: this.marks.hide(step.name),
      status: step.status === "failed" && details.run === "cut off" ? "crashed" : step.status,
      afterwards: afterwardsOf(entry),
      input: shown(details.ownInput ?? details.input),
      output: details.output && shown(details.output),
      said: details.said && shown(details.said, MESSAGE_LENGTH),
      isTrimmed: details.leftOut?.length ? true : undefined,
      progress: progress?.message ? { ...progress, message: shown(progress.message) } : progress,
      choices: choices?.map((choice) => shown(choice)),
      files: details.files?.map(({ name, type, isGiven }) => ({
        name: shown(name),
        isImage: type !== UNKNOWN_TYPE,
        isGiven,
      })),
    } satisfies Partial<Step>);
  }

  /** What the page may send back has marks for its secrets. */
  details({ details: { input, ownInput, ...rest }, wholeInput }: Entry): Details {
    return {
      ...(this.#secrets.redactJson(rest) as typeof rest),
      input: this.marks.hide(wholeInput?.() ?? input),
      ownInput: ownInput && this.marks.hide(ownInput),
    };
  }
}

/** A caller's word that a call is over says nothing of the tool's code. */
function afterwardsOf({ step: { kind, status, endedAt, source }, details }: Entry): Step["afterwards"] {
  const { run, lateEnding } = details;
  if (kind !== "call" || endedAt === undefined) return undefined;
  if (lateEnding) return lateEnding.failure ? "failed" : "returned";
  if (run === "abandoned" || (run === "running" && status !== "done")) return "running";
  if (status !== "cancelled") return undefined;
  return run === "returned" ? "returned" : run === undefined && source ? "unknown" : undefined;
}
