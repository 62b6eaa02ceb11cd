import type { Extension } from "../../core/extension/extension.js";
import { SPAN_FLUSH_MS } from "../../core/protocol/limits.js";
import { describeThrown } from "../../core/util/thrown.js";
import { seconds, settlesWithin } from "../../core/util/waiting.js";
import { api } from "./api.js";

// All that is loaded once the author has registered a tracer provider. Reach it through `withTracing`.

export { traceCall } from "./calls.js";
export { traceMcpClient, traceMcpServer } from "./mcp.js";
export { traceFields } from "./propagation.js";
export { traceAsk, traceProvider } from "./provider.js";

/** Sends the spans that wait in a batch, because the process is about to end. It never rejects. */
export async function flush({ log }: Extension): Promise<void> {
  const sending = forceFlush().catch((error) =>
    // The SDK rejects with a list, which has an error for each processor that failed.
    log.warn(`the last spans were not sent: ${describeThrown(Array.isArray(error) ? error[0] : error)}`),
  );
  if (await settlesWithin(sending, SPAN_FLUSH_MS)) return;
  log.warn(`the last spans were not sent within ${seconds(SPAN_FLUSH_MS)}. Check that the collector is running.`);
}

async function forceFlush(): Promise<void> {
  const { trace } = api();
  await (trace?.getDelegate?.() ?? trace)?.forceFlush?.();
}
