import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startHost } from "golem-agent-sdk/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { MODEL, startHub } from "./hub.js";
import { WORDS } from "./tiny-model.js";

vi.setConfig({ testTimeout: 60_000 });

/** The extension runs as a real process, with an empty cache and a hub on loopback. */
async function start(env: Record<string, string> = {}) {
  const hub = await startHub();
  const cache = mkdtempSync(join(tmpdir(), "golem-models-"));
  onTestFinished(() => {
    hub.close();
    rmSync(cache, { recursive: true });
  });
  const host = await startHost({ env: { HF_ENDPOINT: hub.url, EMBEDDINGS_CACHE: cache, ...env } });
  onTestFinished(() => host.close());
  return { hub, cache, host, embed: host.provider("local").embed };
}

function axisOf(word: string): number[] {
  return WORDS.map((known) => Number(known === word));
}

test("offers only embed, and downloads on first use, once, showing its progress", async () => {
  const { hub, host, embed } = await start();
  expect(host.registrations()[0]?.providers).toEqual([{ id: "local", embed: true }]);
  expect(await embed(MODEL, [])).toEqual([]);
  expect(hub.downloads).toEqual([]);
  expect(await Promise.all([embed(MODEL, ["cat"]), embed(MODEL, ["dog"])])).toEqual([[axisOf("cat")], [axisOf("dog")]]);
  expect(hub.downloads.filter((name) => name === "onnx/model.onnx")).toHaveLength(1);
  await vi.waitFor(() => expect(host.output()).toContain('loading "test/tiny": 100% of 1 MB'));
});

test("keeps the order across batches, and padding out of the vectors", async () => {
  const { embed } = await start();
  const words = Array.from({ length: 40 }, (_, index) => WORDS[2 + (index % 3)] as string);
  const texts = words.map((word, index) => `${word} `.repeat(1 + (index % 4)));
  expect(await embed(MODEL, texts)).toEqual(words.map(axisOf));
});

test("averages the tokens to a unit vector, and reads only as many as the model can", async () => {
  const { embed } = await start();
  const [mixed, long] = await embed(MODEL, ["cat dog", `${"cat ".repeat(8)}dog`]);
  expect(mixed).toEqual([0, 0, expect.closeTo(Math.SQRT1_2), expect.closeTo(Math.SQRT1_2), 0]);
  expect(long).toEqual(axisOf("cat"));
});

test("takes the pooling from its setting", async () => {
  const { embed } = await start({ EMBEDDINGS_POOLING: "cls" });
  expect(await embed(MODEL, ["dog cat cat"])).toEqual([axisOf("dog")]);
  await expect(start({ EMBEDDINGS_POOLING: "max" })).rejects.toThrow("EMBEDDINGS_POOLING must be one of mean, cls");
});

test("a model in the cache, or in a folder, needs no hub", async () => {
  const first = await start();
  await first.embed(MODEL, ["cat"]);
  const { hub, embed } = await start({ EMBEDDINGS_CACHE: first.cache });
  hub.outage = "disconnect";
  expect(await embed(MODEL, ["dog"])).toEqual([axisOf("dog")]);
  expect(await embed(join(first.cache, MODEL), ["cat"])).toEqual([axisOf("cat")]);
});

test("a wrong or missing name is an error that says what to name", async () => {
  const { embed } = await start();
  await expect(embed("test/absent", ["cat"])).rejects.toThrow(/cannot load the model "test\/absent". Name a/);
  await expect(embed("", ["cat"])).rejects.toThrow(/named no embedding model. Name a/);
});

test.for([
  ["config.json", "disconnect"],
  ["tokenizer", 503],
  ["tokenizer", "disconnect"],
  ["model.onnx", "cut"],
] as const)("after the download of %s fails (%s), the next request tries again", async ([affected, outage]) => {
  const { hub, embed } = await start();
  Object.assign(hub, { affected, outage });
  await expect(embed(MODEL, ["cat"])).rejects.toThrow("cannot load the model");
  hub.outage = undefined;
  expect(await embed(MODEL, ["cat"])).toEqual([axisOf("cat")]);
});
