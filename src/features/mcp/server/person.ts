import type { CallInfo, LogLevel, Progress } from "../../../core/extension/events.js";
import type { Extension } from "../../../core/extension/extension.js";
import { approveByMessage, nobodyToAsk } from "../../../core/person/approval.js";
import type { Person, Route } from "../../../core/person/person.js";
import { NobodyThere } from "../../../core/person/person.js";
import type { Caller } from "../../../core/protocol/wire.js";
import { personInChats } from "../../../host/person/person.js";

/** The MCP client that made a call. The call's questions, progress and log lines are for that client alone. */
export interface CallingClient {
  /** Why the client cannot show the person a form, if it cannot. */
  readonly whyUnreachable: string | undefined;
  /** The tools for which its user answered "always". A client that cannot be told from others has none. */
  readonly alwaysAllowed: Set<string> | undefined;
  readonly deliver: Route;
  log(level: LogLevel, logger: string, text: () => string): void;
  report(progress: Progress): void;
}

export const clientsByCaller = new WeakMap<Caller, CallingClient>();

/** The person at the MCP client that made a call. What no call of a client leads to goes to the chats. */
export function personInClients(extension: Extension): Person {
  const inChats = personInChats(extension);
  extension.events
    .on("call-logged", (call, level, text) => clientOf(call)?.log(level, extension.manifest.name, text))
    // A nested call counts on a scale of its own, and a client has one bar for the whole request.
    .on("progress", (call, progress) => call.parent || clientOf(call)?.report(progress));
  return {
    ...inChats,
    async approve(approval) {
      const client = clientOf(approval.call);
      if (!client) return inChats.approve(approval);
      const { alwaysAllowed, whyUnreachable } = client;
      if (alwaysAllowed?.has(approval.answerKey)) return undefined;
      if (whyUnreachable) return nobodyToAsk(extension, approval, whyUnreachable);
      return approveByMessage(extension, approval, { medium: "form", alwaysAllowed });
    },
    async routeTo(destination, signal) {
      const { call, given, isTell } = destination;
      const client = call && !given ? clientOf(call) : undefined;
      if (client?.whyUnreachable && !isTell) throw new NobodyThere(`${client.whyUnreachable}.`);
      return client?.deliver ?? inChats.routeTo(destination, signal);
    },
  };
}

/** A nested call has the client of the outermost one. */
function clientOf(call: CallInfo): CallingClient | undefined {
  return call.parent ? clientOf(call.parent) : clientsByCaller.get(call.caller);
}
