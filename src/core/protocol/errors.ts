// The CLI and an extension may hold different copies of this package, so `instanceof` goes by a registered symbol.
export function brand(type: abstract new (...args: never[]) => object, name: string): void {
  const mark = Symbol.for(`golem-agent-sdk.${name}`);
  Object.defineProperty(type.prototype, mark, { value: true });
  Object.defineProperty(type, Symbol.hasInstance, {
    value(this: unknown, value: unknown): boolean {
      if (this !== type) return Function.prototype[Symbol.hasInstance].call(this, value);
      return typeof value === "object" && value !== null && mark in value;
    },
  });
}

/**
 * The host refused a request, could not be reached, or ended a turn with an error.
 * @example
 * try {
 *   await client.heartbeat("bell");
 * } catch (error) {
 *   if (error instanceof GolemError && error.status === 404) log.warn("the registration has expired");
 * }
 */
export class GolemError extends Error {
  override name = "GolemError";
  /** The HTTP status, when the host answered with one. */
  readonly status: number | undefined;

  constructor(message: string, options: { status?: number; cause?: unknown } = {}) {
    super(message, options);
    this.status = options.status;
  }
}
brand(GolemError, "GolemError");

/**
 * Throw this from a provider's `chatStructured` when the model cannot answer in a schema. The host then uses `chat`.
 * From `transcribe`, it has another provider asked.
 * @example
 * throw new UnsupportedFormat("this model has no JSON mode");
 */
export class UnsupportedFormat extends Error {
  override name = "UnsupportedFormat";

  constructor(message = "no json schema", options?: { cause?: unknown }) {
    super(message, options);
  }
}
brand(UnsupportedFormat, "UnsupportedFormat");

/**
 * Throw this from a `ChatChannel`'s `send` when the service refuses a message. The message is given up, unless
 * `retryAfter` says when to try again. Any other error counts as temporary, and the message is sent again.
 * @example
 * throw new SendError("too many requests", { retryAfter: 5000 });
 */
export class SendError extends Error {
  override name = "SendError";
  /** How long to wait before the next attempt, in milliseconds. */
  readonly retryAfter: number | undefined;

  constructor(message: string, options: { retryAfter?: number; cause?: unknown } = {}) {
    super(message, options);
    this.retryAfter = options.retryAfter;
  }
}
brand(SendError, "SendError");

export const STATUS_OF_KIND = {
  invalid_input: 400,
  denied: 403,
  not_found: 404,
  constraint: 422,
  declared: 422,
  failed: 422,
  cancelled: 499,
  unavailable: 503,
  timeout: 504,
} as const;

/** Why a tool call failed. */
export type ToolErrorKind = keyof typeof STATUS_OF_KIND;

/**
 * A failed tool call. Throw it for a failure that you expect. The model sees only the message, so make that say what to
 * do differently.
 * @example
 * function split(total: number, people: number) {
 *   if (people < 1) throw new ToolError("people must be at least 1.");
 *   return total / people;
 * }
 * export const tools = [split];
 */
export class ToolError extends Error {
  /** `"ToolError"`, or the name given to `declareError`. */
  override name = "ToolError";
  /** Why the call failed. Default: `"failed"`. */
  readonly kind: ToolErrorKind;
  /** Data for code that called the tool. The model does not see it. `declareError` gives it a type. */
  readonly payload: unknown;
  /**
   * The name of the tool that failed, which the SDK sets. If one tool calls another, it is the one that threw first.
   */
  readonly tool: string | undefined;

  constructor(message: string, options: { kind?: ToolErrorKind; payload?: unknown; cause?: unknown } = {}) {
    super(message, options);
    this.kind = options.kind ?? "failed";
    this.payload = options.payload;
  }
}
brand(ToolError, "ToolError");

/** A mistake in a flag, a file or an export. Its message names the place and the fix, so no stack is shown. */
export class SetupError extends Error {
  override name = "SetupError";
  /** Where the mend may be, for `golem dev` to watch. */
  readonly files: string[] | undefined;

  constructor(message: string, { files, ...options }: ErrorOptions & { files?: string[] } = {}) {
    super(message, options);
    this.files = files;
  }
}
brand(SetupError, "SetupError");

/** The command line is wrong. It exits with status 2. */
export class UsageError extends Error {}

export function errorCode(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null | undefined)?.code;
  return typeof code === "string" ? code : undefined;
}
