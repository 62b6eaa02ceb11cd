import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync, truncateSync, utimesSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { describe, expect, test } from "vitest";
import { chatHere as start } from "../../support/chat-here.js";
import { personal } from "../../support/chat-projects.js";
import { echo, linkToFile } from "../../support/chat-service.js";
import { serve } from "../../support/fake-host.js";
import { hostHere } from "../../support/in-process.js";
import { temporaryFolder, write } from "../../support/project.js";
import { eventually } from "../../support/running.js";

const DAY_MS = 24 * 60 * 60_000;
const chart = async (host, content) => /saved as (.+)\]/.exec(await host.callAsModel("chart", { content }))[1];

describe("received files", () => {
  test("are saved under safe names in the data folder, and the turn names their paths", async () => {
    const { service, host } = await start();
    const names = {
      "../../../etc/passwd": "passwd",
      "C:\\x\\a b;$(rm -rf ~).JPG": "a_b_rm_-rf_.JPG",
      "--force\n]x": "force_x",
      "..": "file",
      ".env": "env",
      "отчёт 1.pdf": "отчёт_1.pdf",
      [`${"𠮷".repeat(300)}.txt`]: `${"𠮷".repeat(48)}.txt`,
      passwd: "passwd",
    };
    host.script("Got them.");
    service.attach("Look.", ...Object.keys(names).map((name) => ({ name, content: name })));
    const { text } = await host.nextTurn();
    const paths = [...text.matchAll(/^\[Attached file: (.+)\]$/gm)].map(([, path]) => path);
    expect(text).toMatch(/^Look\.\n\n\[/);
    expect(paths.map((path) => relative(host.stateDir, path).replace(/\/\w{16}\//, "/*/"))).toEqual(
      Object.values(names).map((name) => `chat-bridge/data/chat/files/*/${name}`),
    );
    expect(paths.map((path) => readFileSync(path, "utf8"))).toEqual(Object.keys(names));
    expect(statSync(paths[0]).mode & 0o777).toBe(0o600);
  });

  test("one over the limit, or that cannot be fetched, is reported and leaves nothing behind", async () => {
    const { service, host } = await start({ members: "maxFileSize = 1000" });
    host.script("I see no file.");
    service.attach("", { name: "honest.bin", size: 1001, content: "x" });
    service.attach("", { name: "gone.bin" });
    service.attach("Read this.", { name: "liar.bin", size: 1, content: "x".repeat(1001) });
    await service.shows("I see no file");
    expect(service.texts().slice(0, 3)).toEqual([
      "honest.bin was not saved: it is larger than 1000 bytes.",
      "gone.bin was not saved: the service answered 404.",
      "liar.bin was not saved: it is larger than 1000 bytes.",
    ]);
    expect(host.turns).toMatchObject([
      { text: "Read this.\n\n[liar.bin was not saved: it is larger than 1000 bytes]" },
    ]);
    expect(service.downloads).toHaveLength(2);
    expect(readdirSync(join(host.stateDir, "chat-bridge/data/chat/files"))).toEqual([]);
  });

  test("are cleared after 90 days, and the oldest when they pass 1 GiB. Those of release 0.1.0 stay", async () => {
    const state = temporaryFolder();
    const folder = join(state, "chat-bridge/data/chat/files");
    const plant = (name, days, mebibytes = 0) => {
      const path = join(write(folder, { [`${name}/photo.jpg`]: "" }), name, "photo.jpg");
      truncateSync(path, mebibytes * 2 ** 20);
      utimesSync(path, new Date(), new Date(Date.now() - days * DAY_MS));
      return name;
    };
    const kept = [plant("a".repeat(12), 400), plant("b".repeat(16), 89)];
    plant("c".repeat(16), 91);
    const { host } = await start({ env: { GOLEM_STATE_DIR: state } });
    await eventually(() => expect(readdirSync(folder)).toEqual(kept));
    plant("d".repeat(16), 3, 600);
    const newest = plant("e".repeat(16), 2, 600);
    await host.restart();
    await eventually(() => expect(readdirSync(folder)).toEqual([kept[0], newest]));
  });
});

describe("user.tell with files", () => {
  test("sends the text and then each file, with no secret in it, and the agent hears of them", async () => {
    const { service, host } = await start({ env: { SHOP_API_KEY: "sk-0123456789abcdef" } });
    const path = join(write(temporaryFolder(), { "my notes.txt": "key sk-0123456789abcdef" }), "my notes.txt");
    await host.call("send", {
      text: "Two files.",
      files: [path, { name: "chart", content: "bars", type: "image/png" }],
    });
    await host.call("send", { text: "", files: [{ name: 'отчёт"\r\n.csv', content: "a,b" }] });
    expect(service.texts()).toEqual(["Two files."]);
    expect(service.uploads).toMatchObject([
      { name: "my_notes.txt", type: "text/plain", content: "key [secret]" },
      { name: "chart.png", type: "image/png", content: "bars" },
      { name: "отчёт_.csv", type: "text/csv", content: "a,b" },
    ]);
    service.write("Thanks.");
    expect((await host.nextTurn()).text).toMatch(/sent the file \S+my_notes\.txt.*Two files/);
  });

  test.each([
    ["maxSendSize = 3", "a.txt could not be sent: it is larger than 3 bytes, the most that chat takes"],
    ["sendFile = undefined as never", "a.txt could not be sent: the channel chat has no sendFile()"],
  ])("fails before anything is sent, through a channel with %s", async (members, message) => {
    const { service, host } = await start({ members });
    await expect(
      host.call("send", { text: "Here.", files: [{ name: "a.txt", content: "four" }] }),
    ).rejects.toMatchObject({
      kind: "unavailable",
      message: expect.stringContaining(message),
    });
    expect([service.sent, service.uploads]).toEqual([[], []]);
  });

  test("fails when the service refuses a file, which the person is told once too", async () => {
    const { service, host } = await start();
    service.refuse = ({ name }) => name && { status: 400 };
    host.script({ call: "send", args: { text: "Here.", files: [{ name: "a.txt", content: "a" }] } }, echo);
    service.write("Send it.", { chat: "group", isGroup: true });
    await service.shows("re: error");
    expect(service.texts()).toEqual([
      "Here.",
      expect.stringMatching(/^a.txt could not be sent: the service refused it/),
      "re: error: the message was not sent whole: the service refused it",
    ]);
  });

  test("names a channel of release 0.1.0, which would drop the files or an accept in silence", async () => {
    const host = await hostHere(personal);
    const methods = new Set();
    const callback_url = await serve((request, response) => {
      methods.add(request.method);
      response.end(JSON.stringify({ channel: "old", isRunning: true, hasOwner: true, ownerWroteAt: 1 }));
    });
    await host.client.register({ name: "old", callback_url, channels: [{ id: "old" }] });
    const sending = host.call("send", { text: "Here.", files: [{ name: "a.txt", content: "a" }] });
    await expect(sending).rejects.toThrow("the chat channel old is too old to send files, so upgrade it");
    await expect(host.call("askNumber")).rejects.toThrow("too old to take accept");
    expect([...methods]).toEqual(["GET"]);
  });

  test("refuses what is no file, too many and too much", async () => {
    const host = await hostHere(personal);
    const folder = write(temporaryFolder(), { small: "a", large: "" });
    truncateSync(join(folder, "large"), 65 * 2 ** 20);
    const refusal = (files) => host.callAsModel("send", { text: "Here.", files });
    expect(await refusal([folder])).toContain("there is no file");
    for (const files of [Array(11).fill(join(folder, "small")), [join(folder, "large")]])
      expect(await refusal(files)).toContain("at most 10 files at once, of 64 MiB in all");
    expect(host.user.messages).toEqual([]);
  });

  test("reaches host.user, as do the files of a reply", async () => {
    const host = await hostHere(personal);
    await host.call("send", { text: "Here.", files: [{ name: "a.csv", content: "a,b" }] });
    host.script({ call: "chart", args: { content: "bars" } }, linkToFile);
    await host.send("Draw.");
    const files = host.user.messages.flatMap((message) => message.files);
    expect(await Promise.all(files.map(async (file) => [file.name, file.type, await file.text()]))).toEqual([
      ["a.csv", "text/csv", "a,b"],
      ["chart.png", "image/png", "bars"],
    ]);
  });
});

describe("a link in a reply", () => {
  test("sends a saved result or a received file once, however it is spelt", async () => {
    const { service, host } = await start({ env: { GOLEM_STATE_DIR: join(temporaryFolder(), "my state") } });
    const path = await chart(host, "bars");
    const spellings = [path, `<${path}>`, encodeURI(path), `file://${encodeURI(path)} "Title"`, `<sandbox:${path}>`];
    const reply = `${spellings.map((one) => `[**a** $&](${one})`).join(" ")} ![](<${path}>) \`[code](<${path}>)\``;
    host.script(reply, (messages) => `[It](<${/Attached file: (.+)\]/.exec(messages.at(-1).content)[1]}>)`);
    service.write("Draw.");
    service.attach("Send it back.", { name: "cat.jpg", content: "cat" });
    await eventually(() => expect(service.uploads.map(({ content }) => content)).toEqual(["bars", "cat"]));
    expect(service.texts()).toEqual([`${"**a** $& ".repeat(5)}chart.png \`[code](<${path}>)\``, "It"]);
  });

  test("sends no other file on the machine, through a link or .. either", async () => {
    const { service, host } = await start();
    const folder = write(temporaryFolder(), { "secret.png": "private" });
    const secret = join(folder, "secret.png");
    const hash = createHash("sha256").update("private").digest("hex").slice(0, 16);
    const [real, linked, changed] = [await chart(host, "a"), await chart(host, "b"), await chart(host, "c")];
    const results = dirname(real);
    rmSync(linked);
    for (const link of [linked, join(results, `${hash}-x.png`)]) symlinkSync(secret, link);
    write(results, { [basename(changed)]: "private" });
    const received = join(host.stateDir, "chat-bridge/data/chat/files");
    mkdirSync(received, { recursive: true });
    for (const name of [hash, "0123456789abcdef"]) symlinkSync(folder, join(received, name));
    const up = "../".repeat(20);
    const paths = [
      ...[secret, `file://${secret}`, linked, join(results, `${hash}-x.png`), changed],
      ...[`${results}/${up}${secret}`, `${real}/${up}${secret}`, `${real}${encodeURIComponent(`/${up}${secret}`)}`],
      ...[join(received, "0123456789abcdef/secret.png"), join(received, hash, "secret.png")],
      ...[join(received, "../state.json"), `https://example.com${real}`, relative(".", real)],
    ];
    host.script(...paths.map((path) => `![a](${path})`), "end");
    for (const _ of [...paths, "end"]) service.write("Send it.");
    await service.shows(/^end$/);
    expect(service.uploads).toEqual([]);
    expect(service.texts()).toContain(`![a](${secret})`);
  });

  test.each([
    [
      "maxSendSize = 3",
      /^chart.png could not be sent: it is larger than 3 bytes.* on Golem's machine as \S+chart.png$/,
    ],
    ["sendFile() { throw new SendError('it is too wide'); }", /^chart.png could not be sent: it is too wide/],
    ["sendFile() { throw new Error('broken'); }", /^chart.png could not be sent: broken/],
  ])("is explained where a channel has %s", async (members, explanation) => {
    const { service, host } = await start({ members, limits: { chatPause: 5 } });
    host.script({ call: "chart", args: { content: "bars" } }, linkToFile, echo);
    service.write("Draw.");
    service.write("next");
    await service.shows("re: next");
    expect([service.texts()[0], service.texts().at(-2)]).toEqual([
      "Here: the chart",
      expect.stringMatching(explanation),
    ]);
  });
});
