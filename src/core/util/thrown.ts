import { inspect } from "node:util";

const CAUSES_SHOWN = 5;

/** The message of anything thrown, followed by those of its causes. */
export function describeThrown(thrown: unknown): string {
  let text = messageOf(thrown);
  let cause = causeOf(thrown);
  for (let depth = 0; cause !== undefined && depth < CAUSES_SHOWN; depth++) {
    const message = messageOf(cause);
    if (!text.includes(message)) text += `: ${message}`;
    cause = causeOf(cause);
  }
  return text;
}

function messageOf(thrown: unknown): string {
  if (typeof thrown === "string" && thrown) return thrown;
  const message = (thrown as { message?: unknown } | null | undefined)?.message;
  if (typeof message === "string" && message) return message;
  if (thrown instanceof Error) return thrown.name;
  return inspect(thrown, { breakLength: Number.POSITIVE_INFINITY, maxStringLength: null });
}

function causeOf(thrown: unknown): unknown {
  if (thrown instanceof AggregateError) return thrown.cause ?? thrown.errors[0];
  return thrown instanceof Error ? thrown.cause : undefined;
}
