/** Milliseconds since the process began. The first use of `performance` would add a millisecond to every start. */
export function now(): number {
  return process.uptime() * 1000;
}

/** A moment that `now` gave, in milliseconds since 1970. */
export function dateOf(moment: number): number {
  return Math.round(Date.now() - (now() - moment));
}
