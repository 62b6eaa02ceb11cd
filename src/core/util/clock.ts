/** Milliseconds since the process began. The first use of `performance` would add a millisecond to every start. */
export function now(): number {
  return process.uptime() * 1000;
}
