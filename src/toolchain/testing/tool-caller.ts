import { currentExtension } from "../../api/ambient.js";
import { blame } from "../../core/call/failures.js";
import { callable, type StreamingRequest } from "../../core/call/tool-run.js";
import type { Callable } from "../../core/call/types.js";
import { ToolError } from "../../core/protocol/errors.js";
import { isLostConnection } from "../../host/client/post.js";
import { callRemote } from "../../host/remote/call.js";
import type { EmbeddedHost } from "../embedded-host/host.js";
import { offersTool } from "../embedded-host/registrations.js";

/** Calls a tool where it runs: in the test's own process, or else in an extension. */
export function toolCaller<Args, Result>(host: EmbeddedHost, name: string): Callable<Args, Result> {
  return callable((other = name) => (args, request) => {
    const local = host
      .agentContext()
      .localTools()
      .find((catalog) => catalog.has(other));
    return local ? local.handler(other)(args, request) : callExtension(host, other, args, request);
  });
}

/** A call that fails because its extension has ended says how that came about. */
async function callExtension(
  host: EmbeddedHost,
  name: string,
  args: unknown,
  request: StreamingRequest,
): Promise<unknown> {
  const explain = async (isExpected: boolean): Promise<void> => {
    const ending = await host.registrations.endingOf(offersTool(name), { isExpected });
    if (ending) throw blame(name, new ToolError(`cannot reach ${name}: ${ending}`, { kind: "unavailable" }));
  };
  await explain(false);
  try {
    return await callRemote({ extension: currentExtension(), address: host, name }, args, request);
  } catch (error) {
    const { kind, cause } = error as ToolError;
    if (kind === "not_found" || (kind === "unavailable" && cause)) await explain(isLostConnection(cause));
    throw error;
  }
}
