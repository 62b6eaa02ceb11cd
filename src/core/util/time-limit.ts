let countPauses: (() => number) | undefined;

/** From now on, time limits allow for a debugger. `count` gives how often it has paused this process so far. */
export function allowForPauses(count: () => number): void {
  countPauses = count;
}

/** As `setTimeout`, but a limit during which a debugger paused the process starts afresh. */
export function setTimeLimit(onExpiry: () => void, milliseconds: number): NodeJS.Timeout {
  const count = countPauses;
  if (!count) return setTimeout(onExpiry, milliseconds);
  let seen = count();
  const timer = setTimeout(() => {
    const before = seen;
    seen = count();
    if (seen === before) onExpiry();
    else timer.refresh();
  }, milliseconds);
  return timer;
}
