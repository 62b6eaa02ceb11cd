import { computed, signal } from "@preact/signals";
import type { JSX } from "preact";
import { counted } from "../../../../core/util/text.js";
import type { Step } from "../../wire.js";
import { Icon } from "../parts/icon.js";
import { Split } from "../parts/layout.js";
import { List } from "../parts/list.js";
import { Empty } from "../parts/notice.js";
import { matcher, Search } from "../parts/search.js";
import { isProblem } from "../parts/status.js";
import { durationOf, formatTime, StepLine } from "../parts/step.js";
import { allSteps, childrenOf, isPartial, stepOf } from "../state/feed.js";
import { go, linkTo, route } from "../state/route.js";
import { StepDetails } from "./details.js";

interface Row {
  step: Step;
  /** The step that its bar is measured against. */
  root: Step;
  depth: number;
  /** Unset when nothing is under it. */
  isOpen?: boolean;
}

/** The tree as a list. A step that is wanted comes with the steps above it, so that it keeps its context. */
function rowsOf(
  children: Map<string | undefined, Step[]>,
  closed: Set<string>,
  isWanted: (step: Step) => boolean,
): Row[] {
  const rows: Row[] = [];
  function add(step: Step, root: Step, depth: number): void {
    const under = children.get(step.id);
    const isOpen = under && !closed.has(step.id);
    const count = rows.push({ step, root, depth, isOpen });
    for (const child of under ?? []) add(child, root, depth + 1);
    if (rows.length === count && !isWanted(step)) rows.pop();
    else if (!isOpen) rows.length = count;
  }
  for (const root of children.get(undefined) ?? []) add(root, root, 0);
  return rows;
}

const query = signal("");
const onlyProblems = signal(false);
const closed = signal(new Set<string>());

const rows = computed(() => {
  const matches = matcher(query.value);
  const wantsAll = !onlyProblems.value;
  return rowsOf(
    childrenOf.value,
    closed.value,
    (step) =>
      (wantsAll || isProblem(step)) &&
      matches(step.name, step.kind === "call" ? "" : step.kind, step.source, step.input, step.output),
  );
});

export function TimelineScreen(): JSX.Element {
  const { item } = route.value;
  const step = stepOf(item);
  if (allSteps.value.length === 0)
    return (
      <Empty title="Nothing has happened yet">
        Every turn appears here, with its model requests and tool calls. <a href={linkTo("chat")}>Send a message</a>,{" "}
        <a href={linkTo("tools")}>run a tool</a>, or write in a chat channel that is running.
      </Empty>
    );
  return (
    <Split label="Timeline" isWide list={<Steps selected={item} />}>
      {step && <StepDetails step={step} />}
      {!step && item && (
        <Empty title="This step is gone">
          {isPartial.value ? "The inspector keeps only the latest steps." : "It is from an earlier run of golem dev."}
        </Empty>
      )}
      {!item && (
        <Empty title="Pick a step">
          A call shows what was sent, repaired and returned. The arrow keys move through the list.
        </Empty>
      )}
    </Split>
  );
}

function Steps({ selected }: { selected: string | undefined }): JSX.Element {
  return (
    <>
      <div class="toolbar">
        <Search label="Filter steps" query={query} />
        <button
          type="button"
          aria-pressed={onlyProblems.value}
          onClick={() => {
            onlyProblems.value = !onlyProblems.value;
          }}
        >
          Only problems
        </button>
      </div>
      {rows.value.length === 0 ? (
        <Empty title="No step matches">
          {onlyProblems.value
            ? "Only the steps that failed, were repaired or went on after their end are listed."
            : "The filter reads names, and the start of each call's arguments and result."}
        </Empty>
      ) : (
        <List
          label="Steps"
          items={rows.value}
          idOf={({ step }) => step.id}
          rowHeight={32}
          selected={selected}
          onSelect={(id) => go("timeline", id, { replaces: selected !== undefined })}
          followsEnd={selected === undefined}
          tree={{ placeOf: (row) => row, setOpen }}
        >
          {(row) => <StepRow row={row} />}
        </List>
      )}
      <p class="list-end">
        {counted(allSteps.value.length, "step")}
        {isPartial.value && ". Older ones have been forgotten."}
      </p>
    </>
  );
}

function setOpen({ step }: Row, isOpen: boolean): void {
  const next = new Set(closed.value);
  next[isOpen ? "delete" : "add"](step.id);
  closed.value = next;
}

function StepRow({ row }: { row: Row }): JSX.Element {
  const { step, root, depth, isOpen } = row;
  const now = Date.now();
  const share = (time: number): number =>
    Math.min(100, Math.max(0, (100 * (time - root.startedAt)) / ((root.endedAt ?? now) - root.startedAt || 1)));
  const [start, end] = [share(step.startedAt), share(step.endedAt ?? now)];
  function toggle(event: Event): void {
    if (isOpen === undefined) return;
    event.stopPropagation();
    setOpen(row, !isOpen);
  }
  return (
    <div class={`step ${depth === 0 ? "root" : ""}`}>
      <span class="twisty" aria-hidden="true" style={{ marginLeft: `${Math.min(depth, 8) * 16}px` }} onClick={toggle}>
        {isOpen !== undefined && <Icon name={isOpen ? "open" : "closed"} />}
      </span>
      <StepLine step={step} />
      <span class="duration">{durationOf(step)}</span>
      <span class="track">
        {depth === 0 ? (
          formatTime(step.startedAt)
        ) : (
          <span
            class={`bar kind ${step.kind} ${step.status}`}
            style={{ left: `${start}%`, width: `${end - start}%` }}
          />
        )}
      </span>
    </div>
  );
}
