import { SetupError, ToolError } from "../core/protocol/errors.js";

/** An error class that `declareError` made. */
export interface DeclaredError<Payload> {
  /** Makes the error. The model sees the message, and code that called the tool gets the payload too. */
  new (
    message: string,
    ...payload: undefined extends Payload ? [payload?: Payload] : [payload: Payload]
  ): ToolError & { readonly payload: Payload };
  /** The name that was given to `declareError`. */
  readonly errorName: string;
  /**
   * Gives the payload if `error` is of this class, even one that another extension threw, and `undefined` if it is not.
   * For an error that has no payload it gives `{}`.
   * @example
   * const NoOrder = declareError<{ id: string }>("no_order");
   * const missingId = await remoteTool("refund").call({ id: "7" }).catch((error) => NoOrder.match(error)?.id);
   */
  match(
    error: unknown,
  ): (undefined extends Payload ? NonNullable<Payload> | Record<never, never> : Payload) | undefined;
}

/**
 * Makes an error class that callers can recognise by its name, also in another extension. Its payload is typed.
 * @example
 * const NoOrder = declareError<{ id: string }>("no_order");
 *
 * export const refund = tool({
 *   errors: [NoOrder],
 *   run(id: string) {
 *     throw new NoOrder(`there is no order ${id}.`, { id });
 *   },
 * });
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
