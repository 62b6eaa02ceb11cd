/** Every copy of `@opentelemetry/api` 1.x keeps what was registered here. So we need no copy, and no matching version. */
const API: unique symbol = Symbol.for("opentelemetry.js.api.1");

/** What the author has registered with OpenTelemetry, if anything. */
export function registered(): { trace?: unknown } | undefined {
  return (globalThis as { [API]?: object })[API];
}
