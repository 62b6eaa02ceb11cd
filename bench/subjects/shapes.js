import { z } from "zod";
import * as functions from "./functions.ts";

const [string, number] = [z.string(), z.number()];
const SHAPES = {
  add: { a: number, b: number },
  greet: { name: string },
  shout: { text: string },
  repeat: { text: string, times: number.default(2) },
  words: { text: string },
  clamp: { value: number, low: number, high: number },
  swap: { text: string, old: string, fresh: string },
  toggle: { label: string, on: z.boolean() },
  rectangle: { width: number, height: number },
  ping: {},
};

/** The ten functions, each with a Zod schema, and giving text. */
export const zodTools = Object.entries(functions).map(([name, implementation]) => {
  const parameters = Object.keys(SHAPES[name]);
  function run(args) {
    const value = implementation(...parameters.map((parameter) => args[parameter]));
    return typeof value === "string" ? value : JSON.stringify(value);
  }
  return { name, input: z.object(SHAPES[name]), run };
});
