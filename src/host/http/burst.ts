let waiting: (() => void)[] | undefined;

/**
 * Writes the first answer of a turn of the event loop at once, and the others together at its end. A caller on this
 * machine is then woken once for all of them, and waking it costs more than a plain function's whole call. The
 * benchmark's calls a second fall by over a quarter without it.
 */
export function writeInBurst(write: () => void): void {
  if (waiting) {
    waiting.push(write);
    return;
  }
  write();
  waiting = [];
  setImmediate(endBurst);
}

/** Writes the answers that are waiting. */
export function endBurst(): void {
  const writes = waiting ?? [];
  waiting = undefined;
  for (const write of writes) write();
}
