const TEXTS = {
  date: "2027-01-02",
  "date-time": "2027-01-02T03:04:05Z",
  email: "ada@mail.example",
  uri: "https://site.example/a",
  url: "https://site.example/a",
  uuid: "123e4567-e89b-42d3-a456-426614174000",
  byte: "aGk=",
};

/** Arguments that fit a tool's schema, as a model would make them from it alone. */
export function sampleOf(root, isFull) {
  function sample(schema, depth) {
    const { $ref, allOf, anyOf, ...own } = schema;
    const parts = [
      ...($ref ? [root.$defs[$ref.split("/").at(-1)]] : []),
      ...(allOf ?? []),
      ...(anyOf?.slice(0, 1) ?? []),
    ];
    const values = [
      ...(own.type || parts.length === 0 ? [plainSample(own, depth)] : []),
      ...parts.map((part) => sample(part, depth + 1)),
    ];
    return values.every((value) => value?.constructor === Object) ? Object.assign({}, ...values) : values.at(-1);
  }

  function plainSample(schema, depth) {
    if ("const" in schema) return schema.const;
    if (schema.enum) return schema.enum[0];
    const [type] = [schema.type ?? "string"].flat();
    if (type === "array") {
      const length = Math.max(schema.minItems ?? 0, depth < 4 ? 2 : 0);
      return Array.from({ length }, () => sample(schema.items ?? {}, depth + 1));
    }
    if (type === "object") {
      const keys = new Set([
        ...(isFull && depth < 4 ? Object.keys(schema.properties ?? {}) : []),
        ...(schema.required ?? []),
      ]);
      return Object.fromEntries([...keys].map((key) => [key, sample(schema.properties?.[key] ?? {}, depth + 1)]));
    }
    if (type === "string")
      return TEXTS[schema.format] ?? "word".padEnd(schema.minLength, "s").slice(0, schema.maxLength);
    if (type === "boolean" || type === "null") return type === "boolean" || null;
    return schema.multipleOf ?? schema.minimum ?? (schema.exclusiveMinimum ?? 0) + 1;
  }

  return sample(root, 0);
}
