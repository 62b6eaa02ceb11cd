import { batch, computed, signal } from "@preact/signals";
import type { Session, Step, Update } from "../../wire.js";
import { addressOf } from "./api.js";

export const connection = signal<"connecting" | "open" | "lost">("connecting");
export const session = signal<Session | undefined>(undefined);
export const isPartial = signal(false);
/** Oldest first. The map is changed in place, since a copy at each update would cost more than all the rest. */
const store = signal({ steps: new Map<string, Step>() });

export const allSteps = computed(() => [...store.value.steps.values()]);

/** The steps under each step, and under `undefined` those that have none above them. */
export const childrenOf = computed(() => {
  const { steps } = store.value;
  const children = new Map<string | undefined, Step[]>();
  for (const step of steps.values()) {
    const parent = step.parent && steps.has(step.parent) ? step.parent : undefined;
    const siblings = children.get(parent);
    if (siblings) siblings.push(step);
    else children.set(parent, [step]);
  }
  return children;
});

export const openQuestions = computed(() => allSteps.value.filter(({ status }) => status === "waiting"));

export function stepOf(id: string | undefined): Step | undefined {
  return id === undefined ? undefined : store.value.steps.get(id);
}

/** A browser has six connections for all of a server's tabs, so one that is out of sight gives its own up. */
export function connect(): void {
  let source = document.hidden ? undefined : listen();
  document.addEventListener("visibilitychange", () => {
    source?.close();
    source = document.hidden ? undefined : listen();
  });
}

function listen(): EventSource {
  const source = new EventSource(addressOf("feed"));
  source.onerror = (): void => {
    connection.value = "lost";
  };
  source.onmessage = ({ data }: MessageEvent<string>): void => batch(() => apply(JSON.parse(data)));
  return source;
}

function apply(update: Update): void {
  const steps = update.isFirst ? new Map<string, Step>() : store.value.steps;
  for (const step of update.steps) steps.set(step.id, step);
  for (const id of update.forgotten) steps.delete(id);
  if (update.isFirst || update.steps.length + update.forgotten.length > 0) store.value = { steps };
  if (update.session) session.value = update.session;
  isPartial.value = update.isPartial;
  connection.value = "open";
}
