const ZOD = `const name = z.string().min(2).describe("A name.");
const input = z.object({ name, other: name.optional(), at: z.date(), size: z.enum(["s", "m"]).default("m"), n: z.number().int() });`;
const MINI = `const name = z.string().check(z.minLength(2)).register(z.globalRegistry, { description: "A name." });
const input = z.object({ name, other: z.optional(name), at: z.date(), size: z._default(z.enum(["s", "m"]), "m"), n: z.int() });`;

/** One `input` in each library, with the packages that it needs and the one that converts it to JSON Schema. */
export const LIBRARIES = {
  "Zod 3.23": [`import { z } from "zod";\n${ZOD}`, { zod: "zod-3.23" }, "zod-to-json-schema"],
  "Zod 3.25": [`import { z } from "zod";\n${ZOD}`, { zod: "zod-3.25" }, "zod-to-json-schema"],
  "zod/v4 of 3.25": [`import { z } from "zod/v4";\n${ZOD}`, { zod: "zod-3.25" }, "zod"],
  "Zod 4": [`import { z } from "zod";\n${ZOD}`, ["zod"]],
  "zod/mini": [`import * as z from "zod/mini";\n${MINI}`, ["zod"], "zod"],
  Valibot: [
    `import * as v from "valibot";
const name = v.pipe(v.string(), v.minLength(2), v.description("A name."));
const input = v.object({ name, other: v.optional(name), at: v.date(), size: v.optional(v.picklist(["s", "m"]), "m"), n: v.pipe(v.number(), v.integer()) });`,
    ["valibot"],
    "@valibot/to-json-schema",
  ],
  ArkType: [
    `import { type } from "arktype";
const name = type("string >= 2").describe("A name.");
const input = type({ name, "other?": name, at: "Date", size: "'s' | 'm' = 'm'", n: "number.integer" });`,
    ["arktype"],
  ],
  "TypeBox 0.34": [
    `import { Type } from "@sinclair/typebox";
const name = Type.String({ minLength: 2, description: "A name." });
const size = Type.Optional(Type.Union([Type.Literal("s"), Type.Literal("m")], { default: "m" }));
const input = Type.Object({ name, other: Type.Optional(name), at: Type.Date(), size, n: Type.Integer() });`,
    ["@sinclair"],
  ],
};
