import type { CallInfo, Job } from "./events.js";

/** This header holds the path of the call that sends a request. The real host sends none, and the Python SDK ignores it. */
export const PARENT_HEADER = "golem-parent";

/**
 * Names a call among all the processes of a host, by the ids of the calls that led to it and its own, such as
 * `host.4/812.1/813.7`.
 */
export function pathOf({ id, parent, remoteParent }: CallInfo): string {
  const above = parent ? pathOf(parent) : remoteParent;
  return `${above ? `${above}/` : ""}${process.pid}.${id}`;
}

let lastJob = 0;

/** A new job, whose path is such as `host.4/812.1/sent.812.3`. */
export function jobOf(kind: Job["kind"], name: string, input: unknown, parent?: CallInfo): Job {
  return { kind, name, input, path: `${parent ? `${pathOf(parent)}/` : ""}${kind}.${process.pid}.${++lastJob}` };
}
