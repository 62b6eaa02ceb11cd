import { signal } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { printable } from "../../../../core/util/text.js";
import type { Details, Step, ToolView } from "../../wire.js";
import { Facts, Section } from "../parts/layout.js";
import { Badge, Empty, Notice } from "../parts/notice.js";
import { Badges } from "../parts/status.js";
import { CancelButton, durationOf, formatTime, StepLink } from "../parts/step.js";
import { Text } from "../parts/text.js";
import { get, post, useAction, useFetched } from "../state/api.js";
import { allSteps, isActive, session, stepOf } from "../state/feed.js";
import { linkTo } from "../state/route.js";
import { CallBody, callFacts } from "../timeline/call.js";
import { Arguments, argumentsOf, fillIn } from "./arguments.js";

const EARLIER_SHOWN = 8;
const OBSTACLES = {
  off: "No model can call this tool now. Its enabled option has switched it off, or a rule denies it.",
  size: "No model can call this tool. It was left out with its API or server, whose tools are too large for the host.",
};

/** By tool, the step of its form's latest run. */
const lastRuns = signal(new Map<string, string>());

export function ToolPage({ name }: { name: string }): JSX.Element | null {
  const { value: tool, error: absence } = useFetched<ToolView>(["tools", name], session.value?.toolsRevision, {
    remembers: true,
  });
  const history = argumentsOf(name);
  const step = stepOf(lastRuns.value.get(name));
  const [error, act] = useAction();
  const [hasRun, setHasRun] = useState(false);
  if (!tool)
    return absence ? <Empty title={`${name} is not here`}>{absence} What you have typed for it is kept.</Empty> : null;
  const { description, parameters, extension, tokens, warnings, id, search, obstacle } = tool;

  function run(event: Event): void {
    event.preventDefault();
    act(async () => {
      const call = await post<{ id: string }>(["calls"], { name, args: history.now.text });
      lastRuns.value = new Map(lastRuns.value).set(name, call.id);
      setHasRun(true);
    });
  }

  return (
    <>
      <header class="item-head">
        <h2 class="mono">{name}</h2>
        <Badge>{extension}</Badge>
        <span class="muted">
          about {tokens.toLocaleString("en")} tokens{search !== undefined && `, when ${search}_search finds it`}
        </span>
      </header>
      <Notice tone="warning">{absence ? `${absence} This is how it was.` : obstacle && OBSTACLES[obstacle]}</Notice>
      {description && <p class="description">{printable(description)}</p>}
      {id && <Facts facts={{ "Its own id": id, "Called through": search !== undefined && `${search}_call` }} />}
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
        <Arguments schema={parameters} history={history} />
        <div class="actions run">
          <button type="submit" class="primary" aria-keyshortcuts="Control+Enter Meta+Enter">
            Run
          </button>
          <CancelButton step={step} />
          <span class="muted small">Ctrl+Enter</span>
        </div>
        <Notice tone="error">{error}</Notice>
      </form>
      {step && <Result key={step.id} step={step} isFresh={hasRun} />}
      <EarlierCalls tool={name} except={step} />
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
        <Badges step={step} />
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

/** The latest few, and any of the page's own that can still be cancelled. */
function EarlierCalls({ tool, except }: { tool: string; except: Step | undefined }): JSX.Element | null {
  const [error, act] = useAction();
  const calls = allSteps.value
    .filter((step) => step.kind === "call" && step.name === tool && step !== except)
    .reverse()
    .filter((step, place) => place < EARLIER_SHOWN || (step.isOwn && isActive(step)));
  if (calls.length === 0) return null;
  async function use({ id }: Step): Promise<void> {
    const details = await get<Details>(["steps", id]);
    if (details.isCut) throw new Error("Those arguments are over 1 MiB, which no model can send.");
    fillIn(tool, details);
  }
  return (
    <Section title="Earlier calls">
      {calls.map((step) => (
        <StepLink key={step.id} step={step}>
          <button type="button" class="quiet" onClick={() => act(() => use(step))}>
            Use arguments
          </button>
        </StepLink>
      ))}
      <Notice tone="error">{error}</Notice>
    </Section>
  );
}
