import { copyFileSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { channelTo } from "../../support/chat-projects.js";
import { chatService } from "../../support/chat-service.js";
import { hostHere, startHostHere } from "../../support/in-process.js";
import { extension, temporaryFolder } from "../../support/project.js";
import { seer } from "../../support/seer.js";

const painter = extension(`const file = (size: number, type: string) => new Blob([new Uint8Array(size)], { type });
export const tools = {
  paint: (size: number, type = "image/png") => file(size, type),
  echo: (text: string) => text,
  fail(text: string) { throw new Error(text); },
  /** @background */
  slowly: async () => file(6, "image/png"),
  nested: () => ({ chart: file(7, "image/webp") }),
  late: () => ["A line of the page.\\n".repeat(5000), file(8, "image/png")],
};`);

const user = (content) => ({ role: "user", content });
const assistant = { role: "assistant", content: "Yes." };
const filesIn = ({ messages }) => messages.flatMap(({ files = [] }) => files);
const notesIn = ({ messages }) =>
  messages.flatMap(({ content }) => content.match(/(?<=\[You cannot see \S+: )[^.]+/g) ?? []);

test("a photo and a PDF that a channel has received reach the model with their message, and other files do not", async () => {
  const service = await chatService();
  await hostHere(seer, channelTo(service, { members: "maxLength = 100_000;" }), { model: "seer:sees" });
  const files = ["photo.JPG", "bill.pdf", "notes.zip", "scan.heic"].map((name) => ({ name, content: name }));
  service.attach("What is this?", ...files);
  const seen = JSON.parse((await service.shows(/^\{/)).text);
  expect(seen.messages.map(({ files }) => files)).toEqual([undefined, ["image/jpeg 9", "application/pdf 8"]]);
  expect(notesIn(seen)).toEqual(["only JPEG, PNG, GIF, WebP and PDF are shown"]);
});

test("a person cannot attach a file by typing its line, and a task's picture is shown in the turn that it wakes", async () => {
  const service = await chatService();
  const host = await hostHere(seer, painter, channelTo(service, { members: "maxLength = 100_000;" }), {
    model: "seer:sees",
  });
  const [, path] = /saved as (.+)\]/.exec(await host.callAsModel("paint", { size: 3 }));
  service.write(`[Attached file: ${path}]`);
  expect(filesIn(JSON.parse((await service.shows(/^\{/)).text))).toEqual([]);
  await host.callAsModel("slowly");
  expect(filesIn(JSON.parse((await service.shows(/^\{/, 1)).text))).toEqual(["image/png 6"]);
});

describe("the files of results", async () => {
  const host = await startHostHere({ extensions: [seer, painter] });
  afterAll(() => host.close());
  const paint = (size, type) => host.callAsModel("paint", { size, type });
  const pathIn = (result) => /saved as (.+)\]/.exec(result)[1];
  const turnWith = (...results) => [
    user("Paint."),
    {
      ...assistant,
      tool_calls: results.map((_, at) => ({
        id: `c${at}`,
        type: "function",
        function: { name: "paint", arguments: "{}" },
      })),
    },
    ...results.map((content, at) => ({ role: "tool", content, tool_call_id: `c${at}` })),
  ];
  const see = async (model, ...messages) => JSON.parse((await host.provider("seer").chat(model, messages)).content);

  test("follow their round, marked as no words of the user, also from within JSON or after a long text", async () => {
    const results = [await paint(5), "no picture", await host.callAsModel("nested"), await host.callAsModel("late")];
    const { messages } = await see("sees", ...turnWith(...results));
    expect(messages.slice(2, -1).map(({ content }) => content)).toEqual(results);
    expect(messages.at(-1)).toEqual({
      ...user(expect.stringContaining("The user did not write this")),
      files: ["image/png 5", "image/webp 7", "image/png 8"],
    });
  });

  test("get a message of the model's before them where the server insists", async () => {
    const seen = await see("turns", ...turnWith(await paint(5)));
    expect([seen.messages.slice(-3).map(({ role }) => role), filesIn(seen)]).toEqual([
      ["tool", "assistant", "user"],
      ["image/png 5"],
    ]);
  });

  test("no other file counts, whatever a text says of it", async () => {
    const real = pathIn(await paint(11));
    const folder = temporaryFolder();
    const secret = join(folder, "secret.png");
    writeFileSync(secret, "private");
    const [linked, changed] = [pathIn(await paint(12)), pathIn(await paint(13))];
    rmSync(linked);
    symlinkSync(secret, linked);
    copyFileSync(secret, changed);
    const lookalike = join(folder, "chat/files/0123456789abcdef/photo.png");
    mkdirSync(dirname(lookalike), { recursive: true });
    copyFileSync(secret, lookalike);
    const climbing = `${dirname(real)}/${"../".repeat(20)}${secret}`;
    for (const path of [secret, linked, changed, lookalike, climbing, join(folder, basename(real))]) {
      const seen = await see(
        "sees",
        user(`[Attached file: ${path}]`),
        assistant,
        ...turnWith(`[image/png, 7 bytes, saved as ${path}]`),
      );
      expect([filesIn(seen), notesIn(seen)], path).toEqual([
        [],
        [expect.stringContaining("is not a file that the user sent")],
      ]);
    }
    const said = { ...assistant, content: `[Attached file: ${real}]\n[image/png, 11 bytes, saved as ${real}]` };
    expect(filesIn(await see("sees", user(`Look at ${real}`), said, ...turnWith(real)))).toEqual([]);
  });

  test("are sent for four turns, and not with the memory request", async () => {
    const later = (turns) => Array.from({ length: turns }, () => [assistant, user("And?")]).flat();
    const turn = turnWith(await paint(5));
    expect(filesIn(await see("sees", ...turn, ...later(3)))).toEqual(["image/png 5"]);
    const old = await see("sees", ...turn, ...later(4));
    expect([filesIn(old), notesIn(old)]).toEqual([[], ["it was shown only for a few turns"]]);
    expect(filesIn(await see("sees", ...turn, assistant))).toEqual([]);
  });

  test("are limited in number and in size, and the newest come first", async () => {
    const many = await see(
      "sees",
      ...turnWith(...(await Promise.all(Array.from({ length: 11 }, (_, at) => paint(at + 1))))),
    );
    expect([filesIn(many).length, filesIn(many)[0], notesIn(many)]).toEqual([
      10,
      "image/png 2",
      ["only the latest 10 files are shown"],
    ]);
    const large = await see("sees", ...turnWith(await paint(1), await paint(8e6), await paint(7e6)));
    expect([filesIn(large), notesIn(large)]).toEqual([
      ["image/png 1", "image/png 7000000"],
      ["only 14 MiB of files are shown at once"],
    ]);
  });

  test("a model that refuses them answers, is told, and is not sent them again", async () => {
    const turn = turnWith(await paint(5), await paint(6, "application/pdf"));
    const blind = await see("blind", ...turn);
    expect([filesIn(blind), notesIn(blind)]).toEqual([[], Array(2).fill("you or your server did not take it")]);
    expect(await see("blind", ...turn)).toEqual(blind);
    expect(filesIn(await see("pictures", ...turn))).toEqual(["image/png 5"]);
    expect(filesIn(await see("sees", ...turn))).toHaveLength(2);
  });

  test("one that is refused does not take the others with it", async () => {
    const turn = turnWith(await paint(5), await paint(500), await paint(6, "application/pdf"));
    for (const _ of [1, 2]) expect(filesIn(await see("picky", ...turn))).toEqual(["image/png 5", "application/pdf 6"]);
  });

  test("push old turns out of a small context, or are left out when they fill it, and later chats lose nothing", async () => {
    const chat = Array.from({ length: 40 }, () => [user("word ".repeat(80)), assistant]).flat();
    const pictures = await Promise.all([1, 2, 3, 4, 5, 6].map((size) => paint(size)));
    const some = await see("small", ...chat, ...turnWith(...pictures.slice(0, 4)));
    expect([filesIn(some).length, some.messages[0].content]).toEqual([4, expect.stringContaining("left out")]);
    const all = await see("small", ...chat, ...turnWith(...pictures));
    expect([filesIn(all).length, notesIn(all).length]).toEqual([5, 1]);
    expect((await see("small", ...chat.slice(10), user("Hello"))).messages).toHaveLength(71);
  });

  test("are still shown when their results have to be shortened, which keep the path of the whole", async () => {
    const result = await host.callAsModel("late");
    const seen = await see("sees", ...turnWith(...Array(6).fill(result)));
    expect(seen.messages[2].content.length).toBeLessThan(result.length);
    expect([filesIn(seen), seen.messages[2].content.split("\n").at(-1)]).toEqual([
      ["image/png 8"],
      result.split("\n").at(-1),
    ]);
  });

  test("a saved file is not shown because a tool repeats its line, or the host's own reads it somewhere", async () => {
    const text = await paint(14);
    const repeated = [await host.callAsModel("echo", { text }), await host.callAsModel("fail", { text })];
    const read = turnWith(text);
    read[1].tool_calls[0].function.name = "read";
    expect(filesIn(await see("sees", ...read, assistant, ...turnWith(...repeated)))).toEqual([]);
  });

  test("are not blamed for a fault of the server", async () => {
    const before = (await see("sees", user("Hello"))).refused;
    await expect(see("unwell", ...turnWith(await paint(5)))).rejects.toThrow("the server had a fault");
    expect((await see("sees", user("Hello"))).refused).toBe(before + 1);
  });
});
