// Ten plain functions. The floor and the MCP server run this very code, and subject.py is its translation.

/** Add two numbers. */
export function add(a: number, b: number) {
  return a + b;
}

/** Greet somebody. */
export function greet(name: string) {
  return `Hello, ${name}!`;
}

/** Put a text in capitals. */
export function shout(text: string) {
  return text.toUpperCase();
}

/** Repeat a text. */
export function repeat(text: string, times = 2) {
  return text.repeat(times);
}

/** Count the words in a text. */
export function words(text: string) {
  return text.split(" ").length;
}

/** Keep a number within bounds. */
export function clamp(value: number, low: number, high: number) {
  return Math.min(Math.max(value, low), high);
}

/** Replace every occurrence of a text. */
export function swap(text: string, old: string, fresh: string) {
  return text.replaceAll(old, fresh);
}

/** Describe a switch. */
export function toggle(label: string, on: boolean) {
  return `${label} is ${on ? "on" : "off"}`;
}

/** Measure a rectangle. */
export function rectangle(width: number, height: number) {
  return { area: width * height, perimeter: 2 * (width + height) };
}

/** Answer. */
export function ping() {
  return "pong";
}
