import { expect, test } from "vitest";
import { extension, golem } from "../../support/project.js";
import { envFor, eventually, hostFor, launch, post } from "../../support/running.js";

const cwd = extension(
  `export class Count {
  #n = 0;
  async chat(model, _messages, _tools, { signal }) {
    if (model !== "slow") return { content: model + " " + ++this.#n };
    console.log("waiting");
    return new Promise(() => signal.addEventListener("abort", () => console.log("aborted")));
  }
}
export class Broken { constructor() { throw new Error("no GPU"); } chat() {} }`,
  { golem: { tools: undefined } },
);
const flagsFor = (name) => ["--name", "pkg", "--provider", `count=index:${name}`];

test("a plain class given by flags answers as one instance, and a call that outlasts a stop's grace is aborted", async () => {
  const host = await hostFor({ model: "count:llama3:8b" });
  const { child, printed } = await launch(host, cwd, { args: flagsFor("Count") });
  expect((await host.send("a")).reply).toBe("llama3:8b 1");
  expect((await host.send("b")).reply).toBe("llama3:8b 2");

  const answer = post(host, "/v1/chat", { model: "slow" });
  await eventually(() => expect(printed()).toContain("waiting"));
  child.kill("SIGTERM");
  expect(await answer).toMatchObject({ status: 503, error: { message: "the extension is shutting down" } });
  expect(await child).toMatchObject({ exitCode: 0, stdout: "waiting\naborted" });
});

test("a provider that is refused ends the launch with status 1 and no stack", async () => {
  const { exitCode, stderr } = await golem(flagsFor("Broken"), { cwd, env: envFor(await hostFor()) });
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining("new Broken() failed: no GPU")]);
  expect(stderr).not.toMatch(/^\s+at /m);
});
