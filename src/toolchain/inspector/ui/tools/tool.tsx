import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { printable } from "../../../../core/util/text.js";
import type { Details, Step, ToolView } from "../../wire.js";
import { laidOut } from "../json.js";
import { Facts, Section } from "../parts/layout.js";
import { Badge, Notice } from "../parts/notice.js";
import { CancelButton, durationOf, formatTime, Marks, StepLine } from "../parts/step.js";
import { Text } from "../parts/text.js";
import { get, post, useAction, useFetched } from "../state/api.js";
import { argumentsDraft, draft } from "../state/drafts.js";
import { allSteps, stepOf } from "../state/feed.js";
import { linkTo } from "../state/route.js";
import { CallBody, callFacts } from "../timeline/call.js";
import { Arguments } from "./arguments.js";

const EARLIER_SHOWN = 8;

export function ToolPage({ tool }: { tool: ToolView }): JSX.Element {
  const { name, description, parameters, extension, tokens, warnings } = tool;
  const text = argumentsDraft(name);
  const lastRun = draft(`run:${name}`);
  const step = stepOf(lastRun.value);
  const [error, act] = useAction();
  const [hasRun, setHasRun] = useState(false);
  const earlier = allSteps.value
    .filter((one) => one.kind === "call" && one.name === name && one !== step)
    .slice(-EARLIER_SHOWN)
    .reverse();

  function run(event: Event): void {
    event.preventDefault();
    act(async () => {
      lastRun.value = (await post<{ id: string }>(["calls"], { name, args: text.value })).id;
      setHasRun(true);
    });
  }

  return (
    <>
      <header class="item-head">
        <h2 class="mono">{name}</h2>
        <Badge>{extension}</Badge>
        <span class="muted">about {tokens.toLocaleString("en")} tokens</span>
      </header>
      {description && <p class="description">{printable(description)}</p>}
      {warnings.map((warning) => (
        <Notice key={warning} tone="warning">
          {warning}
        </Notice>
      ))}
      <details>
        <summary>The schema, as the model sees it</summary>
        <Text text={JSON.stringify(parameters)} />
      </details>
      <form
        noValidate
        onSubmit={run}
        onKeyDown={(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && run(event)}
      >
        <Arguments schema={parameters} text={text} />
        <div class="actions run">
          <button type="submit" class="primary" aria-keyshortcuts="Control+Enter Meta+Enter">
            {step ? "Run again" : "Run"}
          </button>
          <CancelButton step={step} />
          <span class="muted small">Ctrl+Enter</span>
        </div>
        <Notice tone="error">{error}</Notice>
      </form>
      {step && <Result key={step.id} step={step} isFresh={hasRun} />}
      {earlier.length > 0 && (
        <Section title="Earlier calls">
          {earlier.map((call) => (
            <Earlier key={call.id} step={call} tool={name} />
          ))}
        </Section>
      )}
    </>
  );
}

function Result({ step, isFresh }: { step: Step; isFresh: boolean }): JSX.Element {
  const { value: details } = useFetched<Details>(["steps", step.id], step.revision);
  const section = useRef<HTMLElement>(null);
  // Below a long form the result would go unseen.
  useEffect(() => {
    if (isFresh && details) section.current?.scrollIntoView({ block: "nearest" });
  }, [isFresh, details?.output, Boolean(details)]);
  return (
    <section ref={section} class="result" aria-label="Result" aria-live="polite">
      <header class="item-head">
        <h3>Result</h3>
        <Marks step={step} />
        <a class="actions end muted small" href={linkTo("timeline", step.id)}>
          Open in the timeline
        </a>
      </header>
      <Facts
        facts={{ Began: formatTime(step.startedAt), Took: durationOf(step), ...(details && callFacts(details)) }}
      />
      {details && <CallBody step={step} details={details} hidesInput />}
    </section>
  );
}

function Earlier({ step, tool }: { step: Step; tool: string }): JSX.Element {
  const [error, act] = useAction();
  async function use(): Promise<void> {
    const { input } = await get<Details>(["steps", step.id]);
    argumentsDraft(tool).value = laidOut(input) ?? input;
  }
  return (
    <div class="actions">
      <a class="call-line" href={linkTo("timeline", step.id)}>
        <StepLine step={step} />
      </a>
      <button type="button" class="quiet" onClick={() => act(use)}>
        Use arguments
      </button>
      <Notice tone="error">{error}</Notice>
    </div>
  );
}
