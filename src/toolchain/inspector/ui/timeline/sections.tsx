import type { JSX } from "preact";
import { printable } from "../../../../core/util/text.js";
import type { Step } from "../../wire.js";
import { Section } from "../parts/layout.js";
import { StepLink } from "../parts/step.js";
import { Text } from "../parts/text.js";
import { childrenOf } from "../state/feed.js";

// The parts of a step's details that several kinds of step have.

const NESTED_SHOWN = 20;

export function Stack({ stack }: { stack: string | undefined }): JSX.Element | null {
  if (!stack) return null;
  return (
    <Section title="Where it went wrong">
      <Text text={stack} />
    </Section>
  );
}

export function Within({ step }: { step: Step }): JSX.Element | null {
  const nested = childrenOf.value.get(step.id);
  if (!nested) return null;
  return (
    <Section
      title="What it led to"
      aside={nested.length > NESTED_SHOWN && `the last ${NESTED_SHOWN} of ${nested.length}`}
    >
      {nested.slice(-NESTED_SHOWN).map((child) => (
        <StepLink key={child.id} step={child} />
      ))}
    </Section>
  );
}

export function Progress({ step: { progress, status } }: { step: Step }): JSX.Element | null {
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
