import { SetupError, ToolError } from "../protocol/errors.js";

/** A class made by `declareError`. */
export interface DeclaredError<Payload> {
  new (
    message: string,
    ...payload: undefined extends Payload ? [payload?: Payload] : [payload: Payload]
  ): ToolError & { readonly payload: Payload };
  readonly errorName: string;
  /** The payload if this is such an error, from whichever process; otherwise `undefined`. */
  match(
    error: unknown,
  ): (undefined extends Payload ? NonNullable<Payload> | Record<never, never> : Payload) | undefined;
}

/**
 * Declares a failure that callers can tell apart by name, with a typed payload.
 * @example
 * const NotFound = declareError<{ id: string }>("not_found");
 * throw new NotFound("no such order", { id });
 */
export function declareError<Payload = undefined>(name: string): DeclaredError<Payload> {
  if (typeof name !== "string" || !name) throw new SetupError('declareError needs a name, such as "not_found".');
  const isDeclared = (error: unknown): error is ToolError =>
    error instanceof ToolError && error.kind === "declared" && error.name === name;

  class Declared extends ToolError {
    static readonly errorName = name;
    override name = name;

    constructor(message: string, payload?: Payload) {
      super(message, { kind: "declared", payload });
    }

    static match(error: unknown): unknown {
      // `{}` stands in for no payload, so that a match is always told from none.
      if (isDeclared(error)) return error.payload === undefined ? {} : error.payload;
      return undefined;
    }
  }
  return Object.defineProperty(Declared, Symbol.hasInstance, {
    value: isDeclared,
  }) as unknown as DeclaredError<Payload>;
}
