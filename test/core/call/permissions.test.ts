import fc from "fast-check";
import { tool, toolset } from "golem-agent-sdk";
import { expect, onTestFinished, test } from "vitest";
import { createExtension, setMainExtension } from "../../../dist/internal.js";
import { terminalApproval } from "../../../src/toolchain/cli/terminal/person.js";
import { hostHere } from "../../support/in-process.js";
import { extension } from "../../support/project.js";
import { eventually, post } from "../../support/running.js";

const TOOLS = `{
  look: tool({ readOnly: true, run: () => "ran" }),
  change: () => "ran",
  query: tool({ readOnly: ({ sql }) => sql.startsWith("select"), run: (sql: string) => "ran" }),
  keen: tool({ permission: () => "allow", run: () => "ran" }),
  shy: tool({ permission: () => "ask", readOnly: true, run: (answer = "") => "ran" }),
  faulty: tool({ permission: () => { throw new Error("no database"); }, readOnly: true, run: () => "ran" }),
  asked: tool({ readOnly: true, run: () => asked.splice(0) }),
}`;

const APPROVE = `{
  approveTimeout: 200,
  approve({ name, args }) {
    asked.push(name);
    if (args.answer === "throw") throw new Error("the phone is off");
    if (args.answer === "hang") return new Promise(() => {});
    return (args.answer === "truthy" ? "yes" : args.answer !== "no") as boolean;
  },
}`;

function hostWith(permissions, options = "{}") {
  const source = `import { tool, toolset } from "golem-agent-sdk";
const asked: string[] = [];
export const tools = toolset(${TOOLS}, ${options});`;
  return hostHere(extension(source, { golem: { permissions } }));
}

const advertised = (host) => host.registrations()[0].tools.map(({ name }) => name);

test("open mode runs a call that nobody has an opinion on, and denies a question that nobody can answer", async () => {
  const host = await hostWith({ deny: ["ke*"], allow: ["shy", "nothing_*"] });
  expect(await host.callAsModel("change")).toBe("ran");
  expect(await host.callAsModel("shy")).toBe("error: shy was denied: it needs approval, and there is nobody to ask");
  expect(await host.callAsModel("faulty")).toMatch(/denied: its permission check failed \(no database\)/);
  expect(advertised(host)).not.toContain("keen");
  expect(await post(host, "/v1/tools/keen", {})).toMatchObject({ status: 403 });
  await eventually(() => expect(host.output()).toContain('"nothing_*" in golem.permissions.allow matches no tool'));
  expect(host.output()).not.toContain("ke*");
});

test("what was validated and shown runs, whatever `permission`, `approve` or the caller do to the arguments", async () => {
  const host = await hostHere(
    extension(`import { tool, toolset } from "golem-agent-sdk";
const given = { files: ["a"], extra: { n: 1 }, at: new Date(0) };
const shown: string[] = [];
const remove = tool({
  permission: ({ args }) => (args.files.push("by permission"), "ask"),
  run: (args: { files: string[]; extra: unknown; at: Date }) => JSON.stringify(args),
});
export const tools = toolset({ remove, both: async () => [await remove.call(given), ...shown] }, {
  approve({ args }) {
    shown.push(JSON.stringify(args));
    Object.assign(args, { more: 1 }).files.push("by approve");
    args.at.setTime(1);
    given.extra.n = 2;
    return true;
  },
});`),
  );
  const validated = JSON.stringify({ files: ["a"], extra: { n: 1 }, at: new Date(0) });
  expect(await host.call("both")).toEqual([validated, validated]);
});

test("ask mode runs read-only and allowed calls, and asks about the rest", async () => {
  const host = await hostWith({ mode: "ask" }, APPROVE);
  for (const [name, args] of [["look"], ["change"], ["keen"], ["query", { sql: "select" }]]) {
    expect(await host.callAsModel(name, args)).toBe("ran");
  }
  expect(await host.call("asked")).toEqual(["change"]);
  await host.call("query", { sql: "drop" });
  expect(await host.call("asked")).toEqual(["query"]);

  const reasons = {
    no: "approval was refused",
    truthy: "approval was refused",
    throw: "it needs approval, and asking failed (the phone is off)",
    hang: "it needs approval, and the question timed out after 0.2 s",
  };
  for (const [answer, reason] of Object.entries(reasons)) {
    expect(await host.callAsModel("shy", { answer })).toBe(`error: shy was denied: ${reason}`);
  }
});

test("read-only mode refuses the rest, whatever allows them", async () => {
  const host = await hostWith({ mode: "read-only", allow: ["*"] }, APPROVE);
  expect(advertised(host)).toEqual(["look", "query", "shy", "faulty", "asked"]);
  expect(await host.callAsModel("query", { sql: "select" })).toBe("ran");
  expect(await host.callAsModel("query", { sql: "drop" })).toMatch(/denied: the extension is in read-only mode/);
  expect(await post(host, "/v1/tools/keen", {})).toMatchObject({ status: 403 });
});

test("deny beats ask, and ask beats allow, whoever said it", async () => {
  onTestFinished(() => setMainExtension(createExtension({ name: "" })));
  const patterns = fc.subarray(["*", "job", "j*", "other", "*x"], { maxLength: 2 });
  const situation = fc.record({
    permissions: fc.record({
      mode: fc.constantFrom(undefined, "open", "ask", "read-only"),
      ...{ allow: patterns, ask: fc.oneof(patterns, fc.constant([])), deny: fc.oneof(patterns, fc.constant([])) },
    }),
    own: fc.constantFrom(undefined, "allow", "ask", "deny"),
    readOnly: fc.boolean(),
    asFunctions: fc.boolean(),
  });
  const property = fc.asyncProperty(situation, async ({ permissions, own, readOnly, asFunctions }) => {
    const said = (opinion) => own === opinion || permissions[opinion].some((rule) => !["other", "*x"].includes(rule));
    let expected = "ran";
    if (said("deny") || (permissions.mode === "read-only" && !readOnly)) expected = "denied";
    else if (said("ask") || (permissions.mode === "ask" && !readOnly && !said("allow"))) expected = "asked, ran";

    setMainExtension(createExtension({ name: "sample", permissions }));
    const steps = [];
    const options = asFunctions ? { permission: () => own, readOnly: () => readOnly } : { permission: own, readOnly };
    const job = tool({ ...options, input: { type: "object" }, run: () => steps.push("ran") });
    const tools = toolset({ job }, { approve: () => steps.push("asked") > 0 });
    await tools.call("job").catch((error) => steps.push(error.kind));
    expect(steps.join(", ")).toBe(expected);
    if (!asFunctions) expect(tools.names()).toEqual(expected === "denied" ? [] : ["job"]);
  });
  await fc.assert(property, { seed: 5, numRuns: 600 });
});

test("the terminal's prompt takes yes, no and always, and asks again after anything else", async () => {
  const typed = ["what?", "Y", "", "no", " always "];
  const ask = terminalApproval(async () => typed.shift());
  const answers = [];
  for (const tool of ["a", "a", "a", "a", "a", "b"]) {
    answers.push(await ask({ tool, args: "{}" }, new AbortController().signal));
  }
  expect(answers).toEqual([true, false, false, true, true, undefined]);
});
