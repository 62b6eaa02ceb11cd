import { expect, test } from "vitest";
import { extension } from "./support/project.js";
import { eventually, hostFor } from "./support/running.js";

const folder = extension(
  `import { type ToolContext, tool } from "golem-agent-sdk";
const secret = process.env.SECRET as string;
const fail = (thrown: unknown): never => { throw thrown; };
export const tools = {
  plain: () => fail(new Error(secret)),
  json: () => fail(new Error(JSON.stringify(JSON.stringify({ secret })))),
  object: () => fail({ secret }),
  component: () => fail(new Error(encodeURIComponent(secret))),
  query: () => fail(new Error(String(new URLSearchParams({ secret })))),
  password: () => fail(new Error(Object.assign(new URL("http://bot@localhost"), { password: secret }).href)),
  output: tool({
    streams: { stdout: true },
    run: ({ stdout }: ToolContext) => void stdout.destroy(new Error("x".repeat(85) + secret)),
  }),
  last: () => fail(new Error("the last")),
};`,
  { golem: { env: { SECRET: { secret: true } } } },
);

test.each(["HEAD1@Pa$$w0rd /+TAIL2", `HEAD1\\'"é😀TAIL2`, `HEAD1${"k".repeat(90)}\r\nmiddle\nTAIL2`])(
  "no spelling of the secret %j is sent or printed",
  async (SECRET) => {
    const host = await hostFor(folder, { env: { SECRET } });
    for (const { name } of host.registrations()[0].tools) {
      const sent = await host.callAsModel(name);
      expect(sent, name).toContain(name === "last" ? "the last" : "[secret]");
      expect(sent, name).not.toMatch(/HEAD1|TAIL2/);
    }
    await eventually(() => expect(host.output()).toContain("the last"));
    expect(host.output()).not.toMatch(/HEAD1|TAIL2/);
  },
);
