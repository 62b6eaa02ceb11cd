import { expect, test } from "vitest";
import { Mask } from "../../src/toolchain/recording/mask.js";

const { hide } = new Mask({ secrets: { values: ["sk-live-0123456789"] }, folders: new Map() });

test.each([
  ['{"a":"key sk-live-012…","b":"sk-live-0123456…"}', '{"a":"key [secret]…","b":"[secret]…"}'],
  ["key sk-live-01\n[shortened from 900 bytes]", "key [secret]\n[shortened from 900 bytes]"],
  ["key sk-live-01\n[truncated: the full text is 9 bytes]", "key [secret]\n[truncated: the full text is 9 bytes]"],
  ["keys begin with sk-live-, and so on…", "keys begin with sk-live-, and so on…"],
])("a recording holds no secret that a cut has halved: %j", (text, hidden) => {
  expect(hide(text)).toBe(hidden);
});
