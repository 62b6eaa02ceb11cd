import { createHash } from "node:crypto";
import { once } from "node:events";
import { PassThrough } from "node:stream";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { ToolError, tool, toolset } from "golem-agent-sdk";
import { afterAll, describe, expect, test, vi } from "vitest";
import { startHostHere } from "../../support/in-process.js";
import { extension } from "../../support/project.js";
import { eventually } from "../../support/running.js";

/** The same tools are called directly and, through their source text, as an extension of a host. */
function streamingTools({ tool, ToolError, once, pipeline }) {
  const input = { type: "object", properties: {} };
  const outputs = { stdout: true, stderr: true };
  const state = { written: {}, aborted: 0 };
  return {
    state: tool({ input, run: () => state }),
    copy: tool({
      input,
      streams: { stdin: "required", stdout: true },
      run: (_, { stdin, stdout }) => pipeline(stdin, stdout),
    }),
    size: tool({
      input,
      streams: { stdin: "optional" },
      run: async (_, { stdin }) => Buffer.concat(await stdin.toArray()).length,
    }),
    chatty: tool({
      input: { type: "object", properties: { fail: { type: "string" } } },
      streams: outputs,
      run({ fail }, { stdout, stderr }) {
        stdout.write("out");
        stderr.write("err");
        if (fail === "call") throw new ToolError("it broke");
        if (fail === "stdout") stdout.destroy(new Error("disk gone"));
        return 7;
      },
    }),
    flood: tool({
      input: { type: "object", properties: { id: { type: "string" } } },
      streams: outputs,
      async run({ id }, { stdout, stderr }) {
        for (let count = 1; count <= 1024; count++) {
          state.written[id] = count;
          if (!stdout.write(Buffer.alloc(65_536, "x"))) await once(stdout, "drain");
        }
        stderr.write("done");
        return "flooded";
      },
    }),
    early: tool({
      input,
      streams: { stdin: "required", ...outputs },
      async run(_, { stdin, stdout, stderr }) {
        stdout.end("first");
        await pipeline(stdin, stderr);
      },
    }),
    deaf: tool({
      input,
      streams: { stdin: "required", stdout: true },
      run: (_, { stdout }) => void stdout.write(Buffer.alloc(1_000_000)),
    }),
    endless: tool({
      input,
      streams: outputs,
      async run(_, { stdout, signal }) {
        stdout.write("begun");
        await once(signal, "abort");
        state.aborted++;
      },
    }),
  };
}

const folder = extension(`import { once } from "node:events";
import { pipeline } from "node:stream/promises";
import { tool, ToolError } from "golem-agent-sdk";
export const tools = (${streamingTools})({ tool, ToolError, once, pipeline });`);
const host = await startHostHere({ extensions: [folder] });
afterAll(() => host.close());

const local = streamingTools({ tool, ToolError, once, pipeline });
toolset(local);

describe.each([
  ["in a direct call", (name) => local[name]],
  ["through the host", (name) => host.tool(name)],
])("%s", (_where, find) => {
  test("every byte passes unchanged", async () => {
    const bytes = Buffer.from(Array.from({ length: 3_000_000 }, (_, index) => (index * 7) % 256));
    const { stdout, error } = await find("copy").start({}, { stdin: bytes }).collect();
    const digest = (data) => createHash("sha256").update(data).digest("hex");
    expect([error, digest(stdout)]).toEqual([undefined, digest(bytes)]);
  });

  test("output comes while the input is still open", async () => {
    const stdin = new PassThrough();
    const run = find("copy").start({}, { stdin });
    const chunks = run.stdout[Symbol.asyncIterator]();
    for (const word of ["one", "two"]) {
      stdin.write(word);
      expect(String((await chunks.next()).value)).toBe(word);
    }
    stdin.end();
    expect((await chunks.next()).done).toBe(true);
    await run.wait();
  });

  test("stdin is text, bytes or a web stream; a required one must be given, and an undeclared one not", async () => {
    expect(await find("size").call({}, { stdin: "é" })).toBe(2);
    expect(await find("size").call({}, { stdin: new Blob(["abc"]).stream() })).toBe(3);
    expect(await find("size").call()).toBe(0);
    await expect(find("copy").call()).rejects.toMatchObject({
      kind: "invalid_input",
      message: expect.stringMatching(/stdin is missing/),
    });
    await expect(find("chatty").call({}, { stdin: "x" })).rejects.toThrow("takes no stdin");
  });

  test("a reader that does not read holds the writer back", async () => {
    const run = find("flood").start({ id: "held" });
    const { stdout } = run;
    const written = async () => (await find("state").call()).written.held;
    await eventually(async () => expect(await written()).toBeGreaterThan(0));
    // One that began later has had the time to write everything.
    expect(await find("flood").call()).toBe("flooded");
    expect(await written()).toBeLessThan(512);
    stdout.resume();
    expect(await run.wait()).toBe("flooded");
  });

  test("wait discards what was not taken, and closing one output ends only that one", async () => {
    expect(await find("flood").call()).toBe("flooded");
    const run = find("flood").start();
    run.stdout.destroy();
    expect(await Promise.all([run.wait(), text(run.stderr)])).toEqual(["flooded", "done"]);
  });

  test("a slow reader gets all the output of a tool that ends before its input does", async () => {
    const stdin = (function* () {
      for (;;) yield Buffer.alloc(65_536);
    })();
    const run = find("deaf").start({}, { stdin });
    let received = 0;
    for await (const chunk of run.stdout) {
      received += chunk.length;
      await sleep(10);
    }
    expect([received, await run.wait()]).toEqual([1_000_000, undefined]);
  });

  test("a tool that closes one output goes on with the other", async () => {
    const stdin = new PassThrough();
    const run = find("early").start({}, { stdin });
    expect(await text(run.stdout)).toBe("first");
    stdin.end("second");
    expect(await text(run.stderr)).toBe("second");
  });

  test("collect lets no failure hide the rest", async () => {
    const bytes = { stdout: Buffer.from("out"), stderr: Buffer.from("err") };
    const collect = (fail) => find("chatty").start({ fail }).collect();
    expect(await collect()).toEqual({ ...bytes, result: 7 });
    expect(await collect("call")).toEqual({ ...bytes, error: expect.objectContaining({ message: "it broke" }) });
    expect(await collect("stdout")).toEqual({
      ...{ ...bytes, result: 7 },
      stdoutError: expect.objectContaining({ message: "disk gone" }),
    });
  });

  test("a failure of stdin's source reaches the tool", async () => {
    async function* stdin() {
      yield "some";
      throw new Error("source broke");
    }
    await expect(find("size").call({}, { stdin: stdin() })).rejects.toThrow("source broke");
  });

  test("an idle source is closed when the call ends", async () => {
    const cancel = vi.fn();
    const stdin = new ReadableStream({ cancel });
    const run = find("early").start({}, { stdin });
    await text(run.stdout);
    run.cancel();
    await eventually(() => expect(cancel).toHaveBeenCalled());
  });

  test("cancel aborts the tool", async () => {
    const run = find("endless").start();
    await once(run.stdout, "data");
    run.cancel();
    await expect(run.wait()).rejects.toMatchObject({ kind: "cancelled" });
    await eventually(async () => expect((await find("state").call()).aborted).toBe(1));
  });
});

test("to the model, stdin is an argument and the outputs are labelled parts, kept on failure", async () => {
  const { parameters } = host.registrations()[0].tools.find(({ name }) => name === "copy");
  expect(parameters).toMatchObject({ properties: { stdin: { type: "string" } }, required: ["stdin"] });
  expect(await host.callAsModel("copy", { stdin: "héllo" })).toBe("[stdout]\nhéllo");
  expect(await host.callAsModel("chatty")).toBe("7\n[stdout]\nout\n[stderr]\nerr");
  expect(await host.callAsModel("chatty", { fail: "call" })).toBe("error: it broke\n[stdout]\nout\n[stderr]\nerr");
  expect(await host.callAsModel("flood")).toMatch(
    /^flooded\n\[stdout\]\nx{30000,32000}\n.*\n\[shortened from .*\]\n\[that file has only the start of 67108864 bytes\]\n\[stderr\]\ndone$/,
  );
});
