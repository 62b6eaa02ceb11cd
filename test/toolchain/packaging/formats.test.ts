import { expect, test } from "vitest";
import BUILT_2 from "../../fixtures/built-format-2.json";
import { hostHere } from "../../support/in-process.js";
import { storeBuilt } from "../../support/packaging/stored.js";
import { temporaryFolder } from "../../support/project.js";

test("a build of format 1 runs with no source, and keeps its schemas, types, errors and provider", async () => {
  const host = await hostHere(storeBuilt(temporaryFolder()), { model: "echo:any" });
  const [later, find] = host.registrations()[0].tools;
  expect(later).toEqual({
    name: "later",
    description: "Add days to a date.",
    parameters: {
      type: "object",
      properties: {
        from: { type: "string", format: "date-time" },
        days: { type: "number", description: "How many.", default: 1 },
      },
      required: ["from"],
    },
  });
  expect(find.parameters.properties.at).toEqual({ type: "array", minItems: 2, maxItems: 2, items: { type: "number" } });
  expect(await host.call("later", { from: "2020-01-01T00:00:00Z" })).toEqual(new Date("2020-01-02T00:00:00Z"));
  expect(await host.call("order_find", { id: "1", at: [1, 2] })).toMatchObject({ at: [1, 2] });
  await expect(host.call("order_find", { id: "2" })).rejects.toMatchObject({ name: "no_order", payload: { id: "2" } });
  expect((await host.send("hello")).reply).toBe("hello");
});

test("a build of format 2 runs with no source, with its wrappers, errors, CommonJS, JSON and loader", async () => {
  const host = await hostHere(storeBuilt(temporaryFolder(), BUILT_2));
  const [later, wrapped] = host.registrations()[0].tools;
  expect(later).toMatchObject({ description: "Add days to a date.", parameters: { required: ["from"] } });
  expect(wrapped).toEqual({ ...later, name: "wrapped" });
  expect(await host.call("wrapped", { from: "2020-01-01T00:00:00Z" })).toEqual(new Date("2020-01-02T00:00:00Z"));
  await expect(host.call("find", { id: "2" })).rejects.toMatchObject({ name: "no_order", payload: { id: "2" } });
  expect(await host.call("where")).toEqual(["src/index.ts", "old", 2]);
});
