import type { JSX } from "preact";
import type { Details, Step } from "../../wire.js";
import { Facts, Section } from "../parts/layout.js";
import { Notice } from "../parts/notice.js";
import { Badges } from "../parts/status.js";
import { CancelButton, durationOf, Files, formatTime, SignInLink, StepLink, titleOf } from "../parts/step.js";
import { Text } from "../parts/text.js";
import { post, useAction, useFetched } from "../state/api.js";
import { allSteps } from "../state/feed.js";
import { go, linkTo } from "../state/route.js";
import { fillIn } from "../tools/arguments.js";
import { CallBody, callFacts } from "./call.js";
import { ModelBody } from "./model.js";
import { Progress, Stack, Within } from "./sections.js";

/** The headings of a step's input and output. */
const HEADINGS: Record<Exclude<Step["kind"], "call" | "model">, [input: string, output: string]> = {
  turn: ["Message", "Reply"],
  question: ["Message", "Answer"],
  task: ["Tool", "Result"],
  event: ["Text and data", ""],
  schedule: ["Pattern", "It returned"],
  "sign-in": ["Address", "Outcome"],
  crash: ["Cause", "What it last printed"],
};

export function StepDetails({ step }: { step: Step }): JSX.Element {
  const { id, kind, name, source, startedAt, revision } = step;
  const { value: details, error } = useFetched<Details>(["steps", id], revision);
  return (
    <>
      <header class="item-head">
        <h2 class={kind === "call" ? "mono" : ""}>
          {kind === "turn" ? "Turn" : kind === "model" ? "Model request" : titleOf(step)}
        </h2>
        <Badges step={step} />
        <div class="actions end">
          <CancelButton step={step} />
          {details?.isOffered && !details.isCut && <RunAgain step={step} details={details} />}
        </div>
      </header>
      <Facts
        facts={{
          Conversation: kind === "turn" && <a href={linkTo("chat", name)}>{name}</a>,
          Model: kind === "model" && name,
          [kind === "turn" ? "Channel" : "Extension"]: source,
          "Begun by": kind === "turn" && (step.wokenBy ? `An event from ${step.wokenBy}` : "A message"),
          "It began": step.turn && <a href={linkTo("timeline", step.turn)}>a turn</a>,
          Began: formatTime(startedAt),
          [kind === "event" ? "Waited" : "Took"]: durationOf(step),
          ...(kind === "call" && details && callFacts(details)),
        }}
      />
      <Notice tone="error">{error}</Notice>
      {details && <Body step={step} details={details} />}
    </>
  );
}

function Body({ step, details }: { step: Step; details: Details }): JSX.Element {
  if (step.kind === "call") return <CallBody step={step} details={details} />;
  if (step.kind === "model") return <ModelBody step={step} details={details} />;
  const { id, kind, status } = step;
  const [inputHeading, outputHeading] = HEADINGS[kind];
  const isFailure = kind !== "crash" && (status === "failed" || status === "crashed");
  const events = step.wokenBy ? allSteps.value.filter(({ turn }) => turn === id) : [];
  return (
    <>
      {events.map((event) => (
        <StepLink key={event.id} step={event} />
      ))}
      <Section title={inputHeading}>
        {kind === "sign-in" && <SignInLink step={step} />}
        <Files step={step} areGiven />
        <Text text={details.input} />
      </Section>
      <Progress step={step} />
      {kind !== "turn" && <Within step={step} />}
      {details.output !== undefined && (
        <Section title={isFailure ? "Error" : status === "done" || kind === "crash" ? outputHeading : "How it stands"}>
          <Files step={step} />
          <Text text={details.output} tone={isFailure ? "error" : ""} isOutput={kind !== "question"} />
        </Section>
      )}
      {details.output === undefined && <Files step={step} />}
      <Stack stack={details.stack} />
    </>
  );
}

function RunAgain({ step, details }: { step: Step; details: Details }): JSX.Element {
  const [error, act] = useAction();
  const run = (): Promise<void> =>
    post<{ id: string }>(["steps", step.id, "again"]).then(({ id }) => go("timeline", id));
  function edit(): void {
    fillIn(step.name, details);
    go("tools", step.name);
  }
  return (
    <>
      <button type="button" onClick={edit}>
        Edit and run
      </button>
      <button type="button" onClick={() => act(run)}>
        Run again
      </button>
      <Notice tone="error">{error}</Notice>
    </>
  );
}
