import type { JSX } from "preact";
import { REPORTED_TEXT_LENGTH } from "../../../../core/protocol/limits.js";
import { printable } from "../../../../core/util/text.js";
import type { Details, Step } from "../../wire.js";
import { laidOut } from "../json.js";
import { Section } from "../parts/layout.js";
import { Badge, Notice } from "../parts/notice.js";
import { Files, formatDuration, titleOf } from "../parts/step.js";
import { Text, withoutColours } from "../parts/text.js";
import { stepOf } from "../state/feed.js";
import { Progress, Stack, Within } from "./sections.js";

const CAUSES: Record<string, string> = {
  invalid_input: "The arguments do not fit the schema",
  constraint: "The tool's validate refused them",
  declared: "A declared error",
  timeout: "Its time ran out",
};
const AFTERWARDS = {
  running: "The tool's code is still running, and may still change things. It stops only if it follows context.signal.",
  returned: "The tool's code went on until it returned. Its caller did not get the result.",
  failed: "The tool's code went on until it failed.",
  unknown: "Nothing has said whether the tool's code has stopped.",
};
const PERMISSIONS = { allowed: "Allowed", approved: "Approved when asked", denied: "Denied" };

export function callFacts({ via, permission, waits = [], cause }: Details): Record<string, string | undefined> {
  return {
    "Called through": via,
    Permission: permission && PERMISSIONS[permission],
    Waited: waits
      .map(({ waitedFor, milliseconds }) => `${formatDuration(milliseconds)} for the ${waitedFor}`)
      .join(", "),
    Cause: cause && CAUSES[cause],
  };
}

/**
 * A call's details in the order in which they happened. `hidesInput` is for a page that shows the arguments already.
 */
export function CallBody({
  step,
  details,
  hidesInput,
}: {
  step: Step;
  details: Details;
  hidesInput?: boolean;
}): JSX.Element {
  const { input, output, ranWith, logs = [], stack, run } = details;
  const parent = stepOf(step.parent);
  const isHosts = step.id.startsWith("host.");
  return (
    <>
      {!hidesInput && (
        <Section title={parent?.kind === "turn" ? "The model sent" : parent ? `${titleOf(parent)} sent` : "Arguments"}>
          <Text text={input} />
          <Notice tone="warning">
            {details.isCut && "This is only their start. They are over 1 MiB, so no model could send them again."}
          </Notice>
        </Section>
      )}
      <Repairs details={details} />
      {ranWith !== undefined &&
        laidOut(ranWith) !== laidOut((details.ownInput ?? input).replace(/\[secret \w+\]/g, "[secret]") || "{}") && (
          <Section title="The tool ran with">
            <Text text={ranWith} />
          </Section>
        )}
      <Progress step={step} />
      {logs.length > 0 && (
        <Section title="Log">
          <ol class="log">
            {logs.map(({ at, level, text }) => (
              <li key={at} class={level}>
                <span class="muted">+{formatDuration(at - step.startedAt)}</span>
                <span class="level">{level}</span>
                <span>{printable(withoutColours(text))}</span>
              </li>
            ))}
          </ol>
        </Section>
      )}
      <Within step={step} />
      {output !== undefined && (
        <Section
          title={
            isHosts
              ? step.isOwn
                ? "A model would get"
                : "The model got"
              : step.status === "done"
                ? "It returned"
                : "It failed with"
          }
          aside={!isHosts && output.length > REPORTED_TEXT_LENGTH && "only its start was kept"}
        >
          <Files step={step} />
          <Text text={output} tone={step.status === "failed" || step.status === "crashed" ? "error" : ""} isOutput />
        </Section>
      )}
      <Stack stack={stack} />
      <Afterwards step={step} details={details} />
      {!run && step.source && step.status === "done" && (
        <p class="muted small">
          This is all that the host can see. Only an extension that golem dev runs tells of its repairs, permissions and
          logs.
        </p>
      )}
    </>
  );
}

function Afterwards({ step, details: { lateEnding } }: { step: Step; details: Details }): JSX.Element | null {
  const { afterwards, startedAt } = step;
  if (!afterwards) return null;
  const text = lateEnding?.failure?.stack ?? lateEnding?.failure?.message ?? lateEnding?.result;
  return (
    <Section title="After the call had ended" aside={lateEnding && `+${formatDuration(lateEnding.at - startedAt)}`}>
      <Notice tone="warning">{AFTERWARDS[afterwards]}</Notice>
      {text !== undefined && <Text text={text} isOutput />}
    </Section>
  );
}

function Repairs({ details: { repairs = [], repairCount = 0 } }: { details: Details }): JSX.Element | null {
  if (repairs.length === 0) return null;
  return (
    <Section
      title="Repaired or dropped"
      aside={repairCount > repairs.length && `the first ${repairs.length} of ${repairCount}`}
    >
      <ul class="repairs">
        {repairs.map(({ isDropped, text }) => (
          <li key={text}>
            <Badge tone="warning">{isDropped ? "dropped" : "repaired"}</Badge> {printable(text)}
          </li>
        ))}
      </ul>
    </Section>
  );
}
