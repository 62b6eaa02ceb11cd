import { batch, computed, signal } from "@preact/signals";
import { PULSE_MS, type Session, type Step, type Update } from "../../wire.js";
import { addressOf, connection, isLost } from "./api.js";

const SILENCE_MS = 4 * PULSE_MS;

export const session = signal<Session | undefined>(undefined);
export const isPartial = signal(false);
/** Oldest first. The map is changed in place, since a copy at each update would cost more than all the rest. */
const received = signal({ steps: new Map<string, Step>() });

/** With the server lost, nothing is known to be running, and no question can be answered. */
const store = computed(() => {
  if (!isLost.value) return received.value;
  const doubted = (step: Step): Step => ({
    ...step,
    status: isActive(step) ? "unknown" : step.status,
    afterwards: step.afterwards === "running" ? "unknown" : step.afterwards,
  });
  return { steps: new Map([...received.value.steps].map(([id, step]) => [id, doubted(step)])) };
});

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

export const openQuestions = computed(() => allSteps.value.filter(isOpenQuestion));

export function isActive({ status }: Step): boolean {
  return status === "running" || status === "waiting";
}

export function isOpenQuestion({ kind, status }: Step): boolean {
  return kind === "question" && status === "waiting";
}

export function stepOf(id: string | undefined): Step | undefined {
  return id === undefined ? undefined : store.value.steps.get(id);
}

/** A browser has six connections for all of a server's tabs, so one that is out of sight gives its own up. */
export function connect(): void {
  let close = document.hidden ? undefined : listen();
  document.addEventListener("visibilitychange", () => {
    close?.();
    close = document.hidden ? undefined : listen();
  });
}

/** Returns the way to stop. */
function listen(): () => void {
  const source = new EventSource(addressOf("feed"));
  const awaitPulse = (): ReturnType<typeof setTimeout> =>
    setTimeout(() => {
      if (!isLost.value) connection.value = "silent";
    }, SILENCE_MS);
  let silence = awaitPulse();
  source.onerror = (): void => {
    // A browser gives up only on a server that refuses it.
    connection.value = source.readyState === EventSource.CLOSED ? "replaced" : "stopped";
  };
  source.onmessage = ({ data }: MessageEvent<string>): void => {
    batch(() => apply(JSON.parse(data)));
    clearTimeout(silence);
    silence = awaitPulse();
  };
  return () => {
    source.close();
    clearTimeout(silence);
  };
}

function apply(update: Update): void {
  const steps = update.isFirst ? new Map<string, Step>() : received.value.steps;
  for (const step of update.steps) steps.set(step.id, step);
  for (const id of update.forgotten) steps.delete(id);
  if (update.isFirst || update.steps.length + update.forgotten.length > 0) received.value = { steps };
  if (update.session) session.value = update.session;
  isPartial.value = update.isPartial;
  connection.value = "open";
}
