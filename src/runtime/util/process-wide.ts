/**
 * State that every copy of this package in a process shares. Copies of different releases meet here,
 * so the shape under a key may only grow.
 */
export function processWide<State>(key: string, create: () => State): State {
  const slots = globalThis as Record<symbol, unknown>;
  const symbol = Symbol.for(`golem-agent-sdk.state.${key}`);
  slots[symbol] ??= create();
  return slots[symbol] as State;
}
