import { ARGUMENT_NAME } from "../../core/protocol/names.js";
import type { JsonSchema } from "../../core/protocol/wire.js";

const NAME_LENGTH = 56;

/** The arguments of one tool, under names that model APIs take. */
export class Arguments {
  /** What a body whose properties are arguments says of other keys. */
  marks: JsonSchema = {};
  readonly #schemas = new Map<string, JsonSchema>();
  readonly #required: string[] = [];

  has(name: string): boolean {
    return this.#schemas.has(name);
  }

  /** Gives the argument's name. `place` sets it apart from another of the same name. */
  add(wanted: string, place: string, schema: JsonSchema, isRequired: boolean): string {
    const valid = ARGUMENT_NAME.test(wanted) ? wanted : validName(wanted) || place;
    let name = this.has(valid) ? `${place}_${valid.slice(0, NAME_LENGTH)}` : valid;
    for (let number = 2; this.has(name); number++) name = `${valid.slice(0, NAME_LENGTH)}_${number}`;
    this.#schemas.set(name, schema);
    if (isRequired) this.#required.push(name);
    return name;
  }

  get schema(): JsonSchema {
    return { type: "object", properties: Object.fromEntries(this.#schemas), required: this.#required, ...this.marks };
  }
}

/** `filter[name]` becomes `filter_name`, and `$top` becomes `top`. */
function validName(name: string): string {
  return (name.match(/[\w.-]+/g) ?? []).join("_").slice(0, NAME_LENGTH);
}
