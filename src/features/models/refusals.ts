import { limitInRefusal } from "../../core/protocol/too-long.js";
import { describeThrown } from "../../core/util/thrown.js";

const CONTENT_TOO_LARGE = 413;

/** The refusals for length of requests that had files. They say nothing of how much text the model takes. */
export const refusedWithFiles = new WeakSet<object>();

/** Clients differ in where they put the status. */
export function statusOf(error: unknown): number {
  const { status, statusCode, code } = Object(error) as Record<string, unknown>;
  return Number(status ?? statusCode ?? code);
}

/** As `limitInRefusal`, for what a client has thrown. */
export function limitIn(error: unknown): number | undefined {
  const limit = limitInRefusal(`${describeThrown(error)} ${Object(error).code}`);
  return limit ?? (statusOf(error) === CONTENT_TOO_LARGE ? Infinity : undefined);
}
