import { setTimeout as sleep } from "node:timers/promises";
import { HOST_TOOL_COUNT, LONGEST_TIMER_MS } from "../../../core/protocol/limits.js";
import { didYouMean } from "../../../core/util/nearest.js";
import { printable, shorten } from "../../../core/util/text.js";
import { filesSentBy } from "../../../features/chat/links.js";
import { httpAgent } from "../../../host/client/http.js";
import { FEWER_TOOLS, tooManyTools } from "../../../start/capabilities.js";
import { ExpectedChats } from "../../dev/expected-chats.js";
import { readModelName } from "../../embedded-host/asks.js";
import { EmbeddedHost } from "../../embedded-host/host.js";
import type { TurnCall } from "../../embedded-host/turn.js";
import { DevExtension } from "../dev/dev-extension.js";
import { RecordFile } from "../dev/record.js";
import { type InspectFlags, openDebugPorts } from "../inspect.js";
import { borrowProvider, installedProviders, providerToBorrow } from "../installed-provider.js";
import { readManifests, requireModelName } from "../manifests.js";
import { stopRequested } from "../stop-signal.js";
import { Chat } from "../terminal/chat.js";
import { describeFile, oneAtATime, terminalApproval } from "../terminal/person.js";
import { isInteractive, paint } from "../terminal/style.js";

/** How long a channel that has started gets to claim the terminal before the chat reads from it. */
const CLAIM_MS = 400;
const RESULT_SHOWN = 400;

interface DevOptions extends InspectFlags {
  model?: string;
  port?: number;
  ui?: boolean;
  record?: string;
}

export async function run(folders: string[], { model, port, ui, record, ...flags }: DevOptions): Promise<number> {
  const manifests = readManifests(folders);
  if (model !== undefined) requireModelName(model, manifests);
  const recordFile = record === undefined ? undefined : new RecordFile(record);
  const debugPorts = await openDebugPorts(flags, manifests.length);
  const stopped = stopRequested().then(() => 0);
  // A call that is paused in a debugger must not be ended.
  const host = await EmbeddedHost.start({ port, callTimeout: debugPorts.length > 0 ? LONGEST_TIMER_MS : undefined });
  const chat = new Chat();
  if (model) host.model = host.providerModel(model);
  host.asks.model = model;
  host.events.on("turn-posted", (turn) =>
    turn.read(({ name }) => name === "log" && chat.print(describeCall(turn.record.calls.at(-1) as TurnCall))),
  );
  host.events
    .on("event-stored", (extension, { text }) =>
      chat.print(paint("dim", `  ${extension} wakes the agent: ${shorten(text, RESULT_SHOWN)}`)),
    )
    .on("events-answered", (_extension, _conversation, reply) => printReply(chat, reply));
  chat.print(`Embedded host: GOLEM_URL=${host.url} GOLEM_TOKEN=${host.token}`);
  const inspector = ui
    ? await (await import("../../inspector/inspector.js")).startInspector(host, manifests[0]?.folder ?? ".", model)
    : undefined;
  // On standard output, where a script that starts this can find it among the extensions' lines.
  if (inspector) chat.print(`Inspector: ${inspector.url}`, process.stdout);
  const stopRecording = recordFile?.follow(host, (line) => chat.print(line));
  const question = oneAtATime(chat.question);
  const terminal = {
    chat,
    question,
    approve: terminalApproval(question),
    chats: new ExpectedChats(),
    inspection: inspector?.inspection,
  };
  const extensions = manifests.map((manifest, index) => new DevExtension(manifest, host, terminal, debugPorts[index]));
  const installed = providerToBorrow(model, manifests);
  const borrowing =
    installed &&
    borrowProvider(installed, host, (line) => chat.print(`${paint("cyan", `[${installed.name}]`)} ${printable(line)}`));
  try {
    const running = Promise.resolve(borrowing?.ready).then(() => session(host, chat, extensions, { model, ui }));
    const status = await Promise.race([stopped, running]);
    return stopRecording?.() === false ? 1 : status;
  } finally {
    chat.yield();
    await inspector?.close();
    await Promise.all([...extensions, borrowing].map((extension) => extension?.stop()));
    await host.close();
  }
}

async function session(
  host: EmbeddedHost,
  chat: Chat,
  extensions: DevExtension[],
  { model, ui }: DevOptions,
): Promise<number> {
  const allStarted = (await Promise.all(extensions.map((extension) => extension.start()))).every(Boolean);
  // A script that pipes its lines in has nobody to mend the code.
  if (!allStarted && !isInteractive() && !ui) return 1;
  const providers = host.registrations.list().flatMap((registration) => registration.providers ?? []);
  const chatting = providers.filter(({ chat: canChat, structured }) => canChat || structured).map(({ id }) => id);
  const usable = [...new Set([...chatting, ...installedProviders().map(({ id }) => id)])];
  const wanted = model && readModelName(model).provider;
  if (wanted && !chatting.includes(wanted)) {
    const known = usable.length > 0 ? ` There is ${usable.join(", ")}.` : "";
    const hint =
      didYouMean(wanted, usable) || `${known} Install it, name its folder too, or let it join at the address above.`;
    chat.print(
      paint(
        "yellow",
        `warning: no extension here, and none that is installed, has a chat provider "${wanted}".${hint}`,
      ),
    );
  }
  const counts = host.registrations.list().map(({ tools = [] }) => tools.length);
  const crowding = tooManyTools(counts.reduce((sum, count) => sum + count, HOST_TOOL_COUNT));
  // An extension that has too many by itself has said so.
  if (crowding && !counts.some((count) => tooManyTools(count + HOST_TOOL_COUNT)))
    chat.print(paint("yellow", `warning: ${crowding} ${FEWER_TOOLS}`));
  const better = usable[0] ? ` For a provider's answers, add --model ${usable[0]}:<model>.` : "";
  chat.print(paint("dim", model ? `Model: ${model}` : `No language model: \`name key=value\` calls a tool.${better}`));

  for (const { supervisor } of extensions) supervisor.allowChannel();
  host.chat.isOpen = true;
  const withChannel = extensions.flatMap(({ supervisor: { current } }) =>
    current?.registration?.channels ? [current] : [],
  );
  if (withChannel.length > 0)
    await Promise.all(withChannel.map((running) => running.reaches("channel-started"))).then(() => sleep(CLAIM_MS));

  // Otherwise the time shown for the first call would include loading the HTTP client.
  await httpAgent();
  let failed = false;
  const inputEnded = await chat.converse(async (text) => {
    const { reply, error } = await host.chat.say({ conversation: "dev", channel: "dev", text }).ended;
    failed ||= error !== undefined;
    if (error === undefined) printReply(chat, reply ?? "");
    else chat.print(paint("red", `error: ${error}`));
  });
  // The page goes on where there is no terminal, as under an editor's task runner. Ctrl-D at one still ends it.
  if (ui && !isInteractive()) await new Promise(() => {});
  if (!inputEnded) await Promise.race(extensions.map(({ terminalEnded }) => terminalEnded.promise));
  return failed && !isInteractive() ? 1 : 0;
}

function printReply(chat: Chat, reply: string): void {
  chat.print(printable(reply), process.stdout);
  for (const file of filesSentBy(reply)) chat.print(describeFile(file));
}

function describeCall({ name, args, result, milliseconds }: TurnCall): string {
  const shown =
    result.length > RESULT_SHOWN ? `${shorten(result, RESULT_SHOWN)} (${result.length} characters)` : result;
  return paint("dim", `  ${name} ${args}\n  → ${shown.replaceAll("\n", "\n    ")} (${Math.round(milliseconds)} ms)`);
}
