/** A request that the host answers with this status and `{"error": message}`. */
export class Refusal extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** Go decodes a missing field or `null` as empty, and a value of another type as bad JSON. */
export function textField(value: unknown): string {
  if (typeof value === "string" || value === undefined || value === null) return value ?? "";
  throw new Refusal(400, "invalid json");
}

export function requiredText(value: unknown, name: string): string {
  const text = textField(value).trim();
  if (!text) throw new Refusal(400, `${name} is required`);
  return text;
}
