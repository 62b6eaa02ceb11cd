// The CLI and an extension may hold different copies of this package, so `instanceof` goes by a registered symbol.
function brand(type: abstract new (...args: never[]) => object, name: string): void {
  const mark = Symbol.for(`golem-agent-sdk.${name}`);
  Object.defineProperty(type.prototype, mark, { value: true });
  Object.defineProperty(type, Symbol.hasInstance, {
    value(this: unknown, value: unknown): boolean {
      if (this !== type) return Function.prototype[Symbol.hasInstance].call(this, value);
      return typeof value === "object" && value !== null && mark in value;
    },
  });
}

/** The host refused a request, could not be reached, or ended a turn with an error. */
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

/** Throw this from `chatStructured` to make the host fall back to plain chat. */
export class UnsupportedFormat extends Error {
  override name = "UnsupportedFormat";

  constructor(message = "no json schema", options?: { cause?: unknown }) {
    super(message, options);
  }
}
brand(UnsupportedFormat, "UnsupportedFormat");

/**
 * Throw this from a `ChatChannel`'s `send` when the service refuses a message. It is not tried again, unless the service
 * named a pause. Any other error is taken for a passing fault.
 * @example throw new SendError("too many requests", { retryAfter: 5000 });
 */
export class SendError extends Error {
  override name = "SendError";
  /** In milliseconds. */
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

/** A failed tool call. The model sees only the message, so make it say what to do differently. */
export class ToolError extends Error {
  /** `"ToolError"`, or the name given to `declareError`. */
  override name = "ToolError";
  readonly kind: ToolErrorKind;
  /** Data for typed callers; see `declareError`. */
  readonly payload: unknown;
  /** The tool that failed, set when the error leaves it. A tool that lets another's failure through keeps that name. */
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
}
brand(SetupError, "SetupError");

export function errorCode(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null | undefined)?.code;
  return typeof code === "string" ? code : undefined;
}
