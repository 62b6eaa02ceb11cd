import { expect, test } from "vitest";
import { explainMismatch } from "../../../src/core/schema/explain.js";
import { fitValue } from "../../../src/core/schema/fit.js";

const text = { type: "string" };
const object = (properties, more) => ({ type: "object", properties, ...more });
const DELETE = object({ chat: text });
const LACKS = "is not an argument. The arguments here are";

function fitted(schema, value) {
  const { mismatches, value: result } = fitValue(schema, value, { isStrict: true });
  return mismatches.length > 0 ? mismatches.map((found) => explainMismatch(schema, found)).join("; ") : result;
}

test.each([
  [DELETE, { before: "2020" }, `before ${LACKS} chat`],
  [DELETE, { all: false, limit: 0 }, `all ${LACKS} chat; limit ${LACKS} chat`],
  [DELETE, { sessionId: "7" }, `sessionId ${LACKS} chat`],
  [DELETE, { arguments: { chat: "a", before: "2020" } }, `before ${LACKS} chat`],
  [object({}), { before: "2020" }, "before is not an argument, and there are none here"],
  [
    object({ where: { type: "array", items: DELETE } }),
    { where: [{ before: "2020" }] },
    `where[0].before ${LACKS} chat`,
  ],
  [object({ where: DELETE }), { where: '{"before":"2020"}' }, `where.before ${LACKS} chat`],
  [object({ where: DELETE }), { where: { toolCallId: "1" } }, `where.toolCallId ${LACKS} chat`],
  [object({ where: { anyOf: [DELETE, text] } }), { where: { before: "2020" } }, `where.before ${LACKS} chat`],
  [{ allOf: [DELETE, object({ user: text })] }, { user: "a", before: "2020" }, `before ${LACKS} chat, user`],
  [{ $ref: "#/$defs/a", $defs: { a: DELETE } }, { before: "2020" }, `before ${LACKS} chat`],
])("%j refuses %j", (schema, value, message) => {
  expect(fitted(schema, value)).toBe(message);
});

test.each([
  [DELETE, { chat: "a", before: null, after: "", tags: [], where: {} }, { chat: "a" }],
  [DELETE, { random_string: "x", wait_for_previous: true }, {}],
  [
    DELETE,
    { chat: "a", toolCallId: "1", sessionId: "2", action: "sendMessage", chatInput: "hi", tool: "x" },
    { chat: "a" },
  ],
  [object({ chat: text }, { additionalProperties: true }), { before: "2020" }, { before: "2020" }],
  [object({ free: { type: "object" } }), { free: { before: "2020" } }, { free: { before: "2020" } }],
  [{ anyOf: [DELETE, object({ chat: text, before: text })] }, { before: "2020" }, { before: "2020" }],
])("%j takes %j", (schema, value, result) => {
  expect(fitted(schema, value)).toEqual(result);
});

test("code may pass a wider object", () => {
  expect(fitValue(DELETE, { chat: "a", before: "2020" })).toMatchObject({ value: { chat: "a" }, mismatches: [] });
});
