export const KIB = 1024;
export const MIB = 1024 * KIB;

/** The host reads this much of a request and of a tool's answer, and no more. */
export const HOST_BODY_BYTES = 1024 * KIB;
export const REGISTRATION_TTL_MS = 30_000;
export const TURN_REPLAY_MS = 5 * 60_000;
/** OpenAI's API refuses a request with more tools. */
export const MODEL_TOOLS = 128;
/** `read`, `write`, `edit` and `shell`. */
export const HOST_TOOL_COUNT = 4;
export const HOST_REQUEST_MS = 30_000;
/** The host closes the connection of any call that has lasted this long, a tool's or a provider's. */
export const HOST_CALL_MS = 120_000;
/** For a call that becomes a task to find its conversation and be answered before the host gives up. */
export const TASK_MARGIN_MS = 10_000;
/** For a provider to say why it has no answer before the host gives up. */
export const PROVIDER_MARGIN_MS = 3000;

export const CALLBACK_BODY_BYTES = 64 * MIB;
/** The host sends a provider a conversation's whole history, of however many years. */
export const PROVIDER_BODY_BYTES = 256 * MIB;
export const JSON_DEPTH = 256;
/** Longer than the host's 90 s: its client does not repeat a POST that meets a closing socket. */
export const IDLE_CONNECTION_MS = 120_000;

/** The time limits of a running extension, in milliseconds. A test passes shorter ones to `createExtension`. */
export const TIME_LIMITS = {
  heartbeat: 10_000,
  hostCall: HOST_CALL_MS,
  /** Until a call from the host becomes a task. */
  taskAfter: HOST_CALL_MS - TASK_MARGIN_MS,
  /** Between looks for tasks and events that another copy of the extension has left. */
  leftWork: 2000,
  /** Events with less than this between them are handed over together. */
  eventBurst: 250,
  /** Until the person is told of events that are held back as a loop. */
  loopNotice: 60_000,
  /** For the host to answer a registration or a beat. Shorter than a beat, so that a silent host is asked again in time. */
  hostAnswer: 5000,
  /** For the next byte of a request's headers or body. */
  stalledBody: 30_000,
  /** Until the log names a module or a hook that holds up the start. */
  slowStart: 5000,
  /** For the first tools of MCP servers. */
  mcpSettle: 10_000,
  /** For an MCP server that may have frozen to answer, and for the last calls of a session that has ended. */
  mcpSilence: 5000,
  /** How long the main thread may be blocked before the log says so. */
  blocked: 10_000,
  /** How long a tool that has timed out keeps its lock. */
  lockGrace: 2000,
  /** For a chat channel that is starting: the host starts one again after a second, and then it has to load. */
  chatStart: 3000,
  /** The same for another extension whose tool or provider is called. */
  restart: 5000,
  /** For the next part of an album, of a long paste or of several forwards. */
  chatParts: 1000,
  /** Between signs that a turn is running. Telegram shows that it is typing for five seconds, and other services for longer. */
  chatActivity: 4000,
  /** The first pause after a chat service has failed to take a message. */
  chatPause: 1000,
  /** How long a reply is tried while the chat service fails. */
  chatOutage: 24 * 60 * 60_000,
  /** After the owner has left a sign-in, until a call asks for it again. */
  loginPause: 5 * 60_000,
  /** For running calls at a stop. */
  shutdownGrace: 3000,
  /** For all the stop hooks together. */
  stopHooks: 3000,
};

export type TimeLimits = typeof TIME_LIMITS;

/** When a process that was told to stop is killed: after the grace, the stop hooks and the closing of MCP servers. */
export function forcedStopAfter({ shutdownGrace, stopHooks }: TimeLimits): number {
  return shutdownGrace + stopHooks + 3000;
}

/** How long `golem uninstall` waits for a running copy to finish its calls. */
export const UNINSTALL_WAIT_MS = 10_000;
/** For a new release to register before its upgrade is undone, and for `golem install` to see how that went. */
export const UPGRADE_MS = 10 * 60_000;
export const UPGRADE_WAIT_MS = 15_000;
/** What an upgrade's copy of the data leaves free for the rest of the machine. */
export const UPGRADE_SPARE_BYTES = 64 * MIB;
/** For a start that a program is waiting on, where nobody reads a warning. */
export const START_MS = 60_000;
export const LOG_LINE_LENGTH = 16 * KIB;
/** An installed extension keeps two such files. */
export const LOG_FILE_BYTES = 1024 * KIB;
/** A program cannot be started with a variable of 128 KiB. */
export const SETTING_BYTES = 64 * KIB;
/** Of the reasoning that a provider keeps: in all, and for one reply. */
export const REASONING_BYTES = 16 * MIB;
export const REPLY_REASONING_BYTES = 2 * MIB;
/** The tokens of a request to a model, unless the setting of this name says otherwise. */
export const CONTEXT_BUDGET = 50_000;
/** What OpenAI, Anthropic and Google all take, or all but GIF. */
export const SHOWN_TYPE = /^(image\/(jpeg|png|gif|webp)|application\/pdf)$/;
/** Of the files that go with a request. As Base64 they stay within the 20 MB that Gemini takes. */
export const SHOWN_FILE_TURNS = 4;
export const SHOWN_FILES = 10;
export const SHOWN_FILES_BYTES = 14 * MIB;
/** Whether files of these sizes are more than a model is given at once. */
export function areTooMuchToShow(sizes: number[]): boolean {
  return sizes.length > SHOWN_FILES || sizes.reduce((sum, size) => sum + size, 0) > SHOWN_FILES_BYTES;
}
/** For `model.ask` and for a voice note's text, which the host's limit on a call does not bind. */
export const MODEL_REQUEST_MS = 10 * 60_000;

export const TOOL_TIMEOUT_MS = 60 * 60_000;
/** For code that keeps the event loop blocked, unless it is a tool with a `timeout` of its own. */
export const BLOCKING_MS = 600_000;
/** For a script of `bash()`, which a model wrote and which may wait for input that never comes. */
export const SCRIPT_MS = 600_000;
/** `setTimeout` fires at once when given more. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;
export const APPROVAL_TIMEOUT_MS = 30 * 60_000;
export const CALL_DEPTH = 16;
/** A result stays in the history for good, so the host's model gets this much of one unless `maxResult` says otherwise. */
export const RESULT_BYTES = 32_000;
/** For the patterns of one call's arguments that cannot be matched in linear time. */
export const BACKTRACKING_MS = 500;
export const BIGINT_DIGITS = 10_000;
export const URL_AUTHORITY_LENGTH = 2048;
export const REGEX_LENGTH = 10_000;
export const PROGRAM_OUTPUT_BYTES = 256 * KIB;
/** Of the results that were saved to files: how long one is kept, how many are, and their size in all. */
export const SAVED_RESULT_MS = 7 * 24 * 60 * 60_000;
export const SAVED_RESULTS = 1000;
export const SAVED_RESULTS_BYTES = 256 * MIB;
/** Of each file of an OpenAPI document. */
export const OPENAPI_BYTES = 128 * MIB;
export const OPENAPI_FILES = 10_000;
export const OPENAPI_FETCH_MS = 30_000;
/** Of each attribute of a span that holds arguments, a result or messages. */
export const SPAN_CONTENT_LENGTH = 32 * KIB;
/** For the last spans to be sent at a stop, while MCP servers close. */
export const SPAN_FLUSH_MS = 2000;
export const MCP_CONNECT_MS = 60_000;

/** For a message to the person to be delivered. A question's time, as an approval's, covers the answer too. */
export const TELL_MS = 30_000;
export const USER_MESSAGE_LENGTH = 100_000;
/** Of the files of one `user.tell`: how many, their size in all, and the time to deliver them. */
export const TOLD_FILES = 10;
export const TOLD_FILES_BYTES = 64 * MIB;
export const TELL_FILES_MS = 10 * 60_000;
/** Nobody would read more before approving it. */
export const APPROVAL_ARGUMENTS_LENGTH = 20_000;
/** As many buttons as Slack and Discord show. */
export const CHOICES = 25;
export const CHOICE_LENGTH = 200;
/** A conversation that was left in a turn for longer is taken to have died with the host. */
export const SILENT_TURN_MS = 30 * 60_000;
export const CHAT_FILE_BYTES = 20 * MIB;
export const CHAT_DOWNLOAD_MS = 120_000;
export const CHAT_SEND_MS = 60_000;
export const CHAT_UPLOAD_MS = 180_000;
/** Of the files that a chat channel has received or sent: how long one is kept, how many are, and their size in all. */
export const CHAT_FILES_MS = 90 * 24 * 60 * 60_000;
export const CHAT_FILES = 10_000;
export const CHAT_FILES_BYTES = 1024 * MIB;
/** How many messages a chat channel recognises when they come again, and how many strangers. */
export const CHAT_MEMORY = 2000;

/** Of one event as JSON, and of those that are joined into one turn. A turn stays in the history for good. */
export const EVENT_BYTES = 64 * KIB;
export const WAITING_EVENTS = 10_000;
/** How long the key of an event that has run is remembered, and how many are. */
export const EVENT_KEY_MS = 30 * 24 * 60 * 60_000;
export const EVENT_KEYS = 50_000;
/** How many turns in a row may each be woken by the one before. */
export const WAKE_CHAIN = 10;
/** How long a task that has ended is kept while nobody can be told of it. */
export const ENDED_TASK_MS = 7 * 24 * 60 * 60_000;

/** Of each text that an extension reports to the inspector. */
export const REPORTED_TEXT_LENGTH = 64 * KIB;
/** How many log lines of one call it reports. */
export const REPORTED_LINES = 200;
/** The inspector forgets its oldest turns, model requests and calls when it has more than this many, or this much text. */
export const TIMELINE_STEPS = 25_000;
export const TIMELINE_TEXT_LENGTH = 32 * MIB;
