import { MOCKED_HEADER, TASK_HEADER } from "../../core/call/caller.js";
import { PARENT_HEADER } from "../../core/extension/call-path.js";
import type { EventInfo, TaskInfo } from "../../core/extension/events.js";
import { isToolName } from "../../core/protocol/names.js";
import type { UserMessage } from "../../core/protocol/user.js";
import type { Message, Reply, ToolDef } from "../../core/protocol/wire.js";
import type { Turn } from "./turn.js";

/** One request to the model. */
export interface Round {
  turn: Turn;
  messages: Message[];
  tools: ToolDef[];
}

/** A tool call that the host makes. */
export interface HostCall {
  /** Such as `host.4`. It begins the path of each call that this one leads to. */
  id: string;
  /** Unset when no model asked for it. */
  turn: Turn | undefined;
  name: string;
  /** JSON text, as the model wrote it. */
  args: string;
  /** It is to become a task at once. */
  isTask?: boolean;
  signal: AbortSignal;
}

/** What the embedded host tells an extension of a call, beyond what the real host does. */
export function headersOf({ id, turn, isTask }: HostCall): Record<string, string> {
  const mocked = turn?.options.mocked?.filter(isToolName).join(",");
  return {
    [PARENT_HEADER]: id,
    ...(mocked !== undefined && { [MOCKED_HEADER]: mocked }),
    ...(isTask && { [TASK_HEADER]: "1" }),
  };
}

/** The id of the host's call that a call's path begins with. */
export function hostCallOf(path = ""): string {
  return path.split("/")[0] ?? "";
}

/** One `model.ask`. */
export interface Ask {
  /** The path of the call that was running, if any. */
  call: string | undefined;
  /** As `provider:model`. Unset when no provider is asked. */
  model: string | undefined;
  messages: Message[];
  signal: AbortSignal;
}

/** Something that an extension said to the person, or an approval. */
export interface UserExchange {
  extension: string;
  /** The path of the call that was running, if any. */
  call: string | undefined;
  message: UserMessage;
  /** Aborts when the extension withdraws it. Unset for one that a chat channel took, which is told of only at its end. */
  signal?: AbortSignal;
}

/** All that happens in the embedded host. The terminal, the inspector and recordings subscribe to these. */
export interface HostEvents {
  /** The turn runs when the earlier turns of its conversation have ended. */
  "turn-posted": [turn: Turn];
  "model-asked": [round: Round];
  "model-answered": [round: Round, response: { reply: Reply } | { error: string }];
  "tool-called": [call: HostCall];
  /** `text` is what the model gets, which for a failure is `error: <message>`. */
  "tool-answered": [call: HostCall, text: string, hasFailed: boolean];
  "ask-began": [ask: Ask];
  /** `text` is the answer, or the message of the failure. */
  "ask-ended": [ask: Ask, text: string, hasFailed: boolean];
  /** After a save, another version of the extension serves. */
  reloaded: [extension: string];
  /** An approval that cannot be asked for at hand has no answer, and is then asked for again as a message. */
  "user-asked": [exchange: UserExchange];
  "user-answered": [exchange: UserExchange, answer: string | undefined];
  /** `call` is the path of the task's call, unless an earlier process made that. */
  task: [extension: string, task: TaskInfo, call?: string];
  "event-stored": [extension: string, event: EventInfo];
  /** With no chat channel, what one would have sent the person about events. */
  "events-answered": [extension: string, conversation: string, markdown: string];
}
