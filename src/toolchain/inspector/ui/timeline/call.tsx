import type { JSX } from "preact";
import { printable } from "../../../../core/util/text.js";
import type { Details, Step } from "../../wire.js";
import { laidOut } from "../json.js";
import { Section } from "../parts/layout.js";
import { Badge } from "../parts/notice.js";
import { Files, formatDuration, StepLink } from "../parts/step.js";
import { Text } from "../parts/text.js";
import { childrenOf, stepOf } from "../state/feed.js";

const NESTED_SHOWN = 20;
const CAUSES: Record<string, string> = {
  invalid_input: "The arguments do not fit the schema",
  constraint: "The tool's validate refused them",
  declared: "A declared error",
  timeout: "Its time ran out",
};
const PERMISSIONS = { allowed: "Allowed", approved: "Approved when asked", denied: "Denied" };

export function callFacts({ via, permission, waits = [], failure }: Details): Record<string, string | undefined> {
  return {
    "Called through": via,
    Permission: permission && PERMISSIONS[permission],
    Waited: waits
      .map(({ waitedFor, milliseconds }) => `${formatDuration(milliseconds)} for the ${waitedFor}`)
      .join(", "),
    Cause: failure && CAUSES[failure.kind],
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
  const { input, output, ranWith, logs = [], failure, isReported } = details;
  const parent = stepOf(step.parent);
  const isHosts = step.id.startsWith("host.");
  // A task's arguments are those of the call above it.
  const isTask = step.id.startsWith("task.");
  const nested = childrenOf.value.get(step.id) ?? [];
  return (
    <>
      {!hidesInput && !isTask && (
        <Section title={parent?.kind === "turn" ? "The model sent" : parent ? `${parent.name} sent` : "Arguments"}>
          <Text text={input} />
        </Section>
      )}
      <Repairs details={details} />
      {ranWith !== undefined && laidOut(ranWith) !== laidOut(input || "{}") && (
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
                <span>{printable(text)}</span>
              </li>
            ))}
          </ol>
        </Section>
      )}
      {nested.length > 0 && (
        <Section
          title="Within this call"
          aside={nested.length > NESTED_SHOWN && `the last ${NESTED_SHOWN} of ${nested.length}`}
        >
          {nested.slice(-NESTED_SHOWN).map((child) => (
            <StepLink key={child.id} step={child} />
          ))}
        </Section>
      )}
      {output !== undefined && (
        <Section
          title={
            !isHosts ? (failure ? "It failed with" : "It returned") : step.isOwn ? "A model would get" : "The model got"
          }
        >
          <Text text={output} tone={step.status === "failed" ? "error" : ""} />
          <Files step={step} />
        </Section>
      )}
      {failure?.stack && (
        <Section title="Where it went wrong">
          <Text text={failure.stack} />
        </Section>
      )}
      {!isReported && step.source && step.status === "done" && (
        <p class="muted small">
          This is all that the host can see. Only an extension that golem dev runs tells of its repairs, permissions and
          logs.
        </p>
      )}
    </>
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

function Progress({ step: { progress, status } }: { step: Step }): JSX.Element | null {
  if (!progress) return null;
  const { done, total, message } = progress;
  return (
    <Section title="Progress" aside={total ? `${done} of ${total}` : String(done)}>
      {total ? (
        <progress aria-label="Progress" value={done} max={total} />
      ) : (
        status === "running" && <progress aria-label="Progress" />
      )}
      {message && <p>{printable(message)}</p>}
    </Section>
  );
}
