import type { JSX } from "preact";
import type { Details, Step } from "../../wire.js";
import { laidOut } from "../json.js";
import { Facts, Section } from "../parts/layout.js";
import { Notice } from "../parts/notice.js";
import { CancelButton, durationOf, Files, formatTime, Marks, titleOf } from "../parts/step.js";
import { Text } from "../parts/text.js";
import { post, useAction, useFetched } from "../state/api.js";
import { argumentsDraft } from "../state/drafts.js";
import { go, linkTo } from "../state/route.js";
import { CallBody, callFacts } from "./call.js";
import { ModelBody } from "./model.js";

const SOURCES = { turn: "Channel", model: "", call: "Extension", question: "Extension" };

export function StepDetails({ step }: { step: Step }): JSX.Element {
  const { id, kind, name, source, startedAt, revision } = step;
  const { value: details, error } = useFetched<Details>(["steps", id], revision);
  return (
    <>
      <header class="item-head">
        <h2 class={kind === "call" ? "mono" : ""}>
          {kind === "turn" ? "Turn" : kind === "model" ? "Model request" : titleOf(step)}
        </h2>
        <Marks step={step} />
        <div class="actions end">
          <CancelButton step={step} />
          {kind === "call" && details?.isOffered && <RunAgain step={step} details={details} />}
        </div>
      </header>
      <Facts
        facts={{
          Conversation: kind === "turn" && <a href={linkTo("chat", name)}>{name}</a>,
          Model: kind === "model" && name,
          [SOURCES[kind]]: source,
          Began: formatTime(startedAt),
          Took: durationOf(step),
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
  const isFailure = step.status === "failed";
  return (
    <>
      <Section title="Message">
        <Text text={details.input} />
      </Section>
      {details.output !== undefined && (
        <Section title={isFailure ? "Error" : step.kind === "turn" ? "Reply" : "Answer"}>
          <Text text={details.output} tone={isFailure ? "error" : ""} />
        </Section>
      )}
      <Files step={step} />
    </>
  );
}

function RunAgain({ step, details }: { step: Step; details: Details }): JSX.Element {
  const [error, act] = useAction();
  const tool = details.via ?? step.name;
  const run = (): Promise<void> =>
    post<{ id: string }>(["steps", step.id, "again"]).then(({ id }) => go("timeline", id));
  function edit(): void {
    argumentsDraft(tool).value = laidOut(details.input) ?? details.input;
    go("tools", tool);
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
