import { afterAll, expect, test } from "vitest";
import { startHostHere } from "../../support/in-process.js";
import { extension } from "../../support/project.js";

// How the time grows is for the benchmark. These show that each ends, with the right answer.

const folder = extension(`import { tool } from "golem-agent-sdk";
type Tree = { child?: Tree; kind: "a" } | { child?: Tree; kind: "b" };
let running = 0;
const count = tool({
  concurrencySafe: false,
  async run({ n }: { n: number }) { const alone = running++ === 0; await null; running--; return alone ? n : -1; },
});
export const tools = {
  /** @param link Where to go. @format url */
  visit: (link: string) => link,
  climb: (tree: Tree, label: string) => label,
  school() {
    const students = Array.from({ length: 7 }, (_, id) => ({ id, courses: [] as object[] }));
    const courses = students.map(({ id }) => ({ id, students: [...students] }));
    for (const student of students) student.courses = [...courses];
    return students as unknown;
  },
  count,
  fanOut: (): Promise<number[]> => Promise.all(Array.from({ length: 1000 }, (_, n) => count.call({ n }))),
};`);
const host = await startHostHere({ extensions: [folder] });
afterAll(() => host.close());

test("a URL is judged without backtracking, and one on localhost is a URL", async () => {
  const link = `https://${"a".repeat(40)}.example.net/My File.pdf`;
  await expect(host.call("visit", { link })).rejects.toMatchObject({ kind: "invalid_input" });
  expect(await host.call("visit", { link: "http://localhost:3000/" })).toBe("http://localhost:3000/");
});

test("a deep value of a recursive union whose tag comes last is accepted", async () => {
  const tree = Array.from({ length: 100 }).reduce((child) => ({ child, kind: "b" }), { kind: "b" });
  expect(await host.call("climb", { tree, label: "top" })).toBe("top");
});

test("a result whose parts all list each other is refused at the size budget", async () => {
  expect(await host.callAsModel("school")).toMatch(/^error: school ran, but its result is larger than 64 MiB/);
});

test("1,000 calls at once, from a tool to one that runs alone, each run alone", async () => {
  expect(await host.call("fanOut")).toEqual([...Array(1000).keys()]);
});
