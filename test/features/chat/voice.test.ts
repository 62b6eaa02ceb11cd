import { describe, expect, test } from "vitest";
import { parrot } from "../../support/asker.js";
import { channelTo } from "../../support/chat-projects.js";
import { chatService, echo, stateOf } from "../../support/chat-service.js";
import { backgroundHere, hostHere, unchanging } from "../../support/in-process.js";
import { extension, temporaryFolder, write } from "../../support/project.js";
import { eventually } from "../../support/running.js";

const listenerOf = (id, members) =>
  unchanging(
    extension(
      `// @ts-nocheck
import { Provider, UnsupportedFormat } from "golem-agent-sdk";
export class Listener extends Provider { ${members} }`,
      {
        name: id,
        golem: {
          tools: undefined,
          provider: { id, entrypoint: "./index.ts:Listener" },
          env: { TRANSCRIPTION_MODEL: { default: "tiny" } },
        },
      },
    ),
  );
const chats = 'chat() { return { content: "Hi." }; }';
const whisper = listenerOf(
  "whisper",
  `async transcribe(model, audio) {
    const words = await audio.text();
    if (words === "noise") throw new Error("the *file* is damaged");
    if (words === "long" && process.env.IS_SLOW) await new Promise(() => console.log("listening"));
    return words === "about" ? [model, audio.name, audio.type].join() : words;
  }`,
);
const [alpha, omega] = ["alpha", "omega"].map((id) =>
  listenerOf(id, `${chats} transcribe() { return "${id} heard it"; }`),
);
const keyless = listenerOf("keyless", `${chats} transcribe() { throw new UnsupportedFormat("it needs a key"); }`);

const voice = (content) => ({ name: "voice.ogg", isVoice: true, content });

async function chatWith(providers, options = {}) {
  const service = await chatService();
  const host = await hostHere(...providers, channelTo(service), {
    limits: { restart: 0, shutdownGrace: 0 },
    ...options,
  });
  host.script(echo, echo, echo);
  return { service, host };
}

describe("a voice note", () => {
  test("becomes the text of its turn, in its place among the messages", async () => {
    const { service, host } = await chatWith([parrot, whisper]);
    service.attach("", voice("Pay $& to Kim."));
    service.attach("Listen:", voice("about"));
    service.attach("", { ...voice("a song"), isVoice: false });
    await service.shows(/^re: /, 2);
    expect(host.turns.map(({ text }) => text.replace(/\/\S+voice\.ogg/, "PATH"))).toEqual([
      "Pay $& to Kim.\n[Transcribed from the voice note PATH]",
      "Listen:\n\ntiny,voice.ogg,audio/ogg\n[Transcribed from the voice note PATH]",
      "[Attached file: PATH]",
    ]);
    expect(host.output()).not.toContain("refused");
  });

  test.for([
    [
      "no provider transcribes",
      [parrot],
      "words",
      /^I cannot listen .* `golem install --template openai` installs\.$/s,
    ],
    ["one could", [keyless], "words", /\n\nkeyless: it needs a key\n\nChange that with `golem config`/],
    [
      "the provider fails, and no other is tried",
      [whisper, alpha],
      "noise",
      /^That voice note could not be transcribed: the \\\*file\\\* is damaged$/,
    ],
    ["it is silent", [whisper], " ", /^I heard no words/],
  ])("is explained when %s, and only a caption gets a turn", async ([, providers, content, note]) => {
    const { service, host } = await chatWith(providers);
    service.attach("", voice(content));
    service.attach("Keep this.", voice(content));
    await service.shows(/^re: /);
    expect(service.texts()).toEqual(
      [note, note, /^re: Keep this\.\n\n\[Attached file: /].map((one) => expect.stringMatching(one)),
    );
    expect(host.turns).toHaveLength(1);
  });

  test.for([
    ["omega", [alpha, omega], "omega heard it"],
    ["keyless", [keyless, omega], "omega heard it"],
    ["omega", [alpha, omega, whisper], "whisper heard it"],
  ])("goes to the provider that is only for that, or else to %s, which chats", async ([provider, providers, words]) => {
    const HOME = write(temporaryFolder(), { ".golem/conf.json": { default_model: { provider, model: "m" } } });
    const { service } = await chatWith(providers, { env: { HOME } });
    service.attach("", voice("whisper heard it"));
    expect((await service.shows(/^re: /)).text).toContain(words);
  });

  test("outlasts a restart while it is transcribed, and waits for a provider that is starting", async () => {
    const { service, host } = await chatWith([], { limits: { restart: 30_000 } });
    const slow = backgroundHere(host, whisper, { env: { IS_SLOW: "1" }, limits: { shutdownGrace: 0 } });
    service.attach("", voice("long"));
    await eventually(() => expect(slow.printed()).toContain("listening"));
    expect(stateOf(host.stateDir).inbox).toMatchObject([{ voice: [expect.stringMatching(/voice\.ogg$/)] }]);
    await host.restart();
    await slow.stop();
    await backgroundHere(host, whisper).started;
    await service.shows(/^re: long\n/);
    expect([service.sent.length, host.turns.length]).toEqual([1, 1]);
  });
});
