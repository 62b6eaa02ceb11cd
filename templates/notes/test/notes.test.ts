import { startHost, type TestHost } from "golem-agent-sdk/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import type { Note } from "../src/notebook.js";

// Each test starts the extension as a real process, and the first start compiles it.
vi.setConfig({ testTimeout: 60_000 });

/** Each host has an empty state folder. */
async function start(): Promise<TestHost> {
  const host = await startHost();
  onTestFinished(() => host.close());
  return host;
}

async function found(host: TestHost, query?: string): Promise<string[]> {
  return (await host.call<Note[]>("searchNotes", { query })).map(({ text }) => text);
}

test("finds a note by its words, whatever else is in the query", async () => {
  const host = await start();
  await host.call("saveNote", { text: "The café opens at nine." });
  await host.call("saveNote", { text: "Water the tomatoes.", topic: "garden" });

  expect(await found(host, "cafe opening")).toEqual(["The café opens at nine."]);
  expect(await found(host, 'NOT "garden* (')).toEqual(["Water the tomatoes."]);
  expect(await found(host)).toEqual(["Water the tomatoes.", "The café opens at nine."]);
});

test("finds a word in a script that has no spaces", async () => {
  const host = await start();
  await host.call("saveNote", { text: "明日は東京で会議があります。" });
  await host.call("saveNote", { text: "Buy stamps." });

  expect(await found(host, "東京")).toEqual(["明日は東京で会議があります。"]);
});

test("deletes a note once", async () => {
  const host = await start();
  await host.call("saveNote", { text: "Buy stamps." });

  expect(await host.callAsModel("deleteNote", { id: 1 })).toBe("Deleted note 1.");
  expect(await host.callAsModel("deleteNote", { id: 1 })).toMatch(/^error: there is no note 1/);
  expect(await found(host, "stamps")).toEqual([]);
});

test("tells the model which topics there are", async () => {
  const host = await start();
  await host.call("saveNote", { text: "Water the tomatoes.", topic: "garden" });

  const description = () => host.registrations()[0]?.tools?.find(({ name }) => name === "searchNotes")?.description;
  await expect.poll(description, { timeout: 30_000 }).toBe('Search the saved notes. Their topics include ["garden"].');
});

test.for([{ kill: true }, { kill: false }])("keeps its notes across a restart with kill: $kill", async (how) => {
  const host = await start();
  await host.call("saveNote", { text: "The spare key is with the neighbours." });

  await host.restart(how);

  expect(await found(host, "key")).toEqual(["The spare key is with the neighbours."]);
});
