import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { projectStateRoot } from "../../core/environment/state-root.js";
import { StateFolder } from "../../core/extension/state.js";
import { HOST_BODY_BYTES } from "../../core/protocol/limits.js";
import { shellWord } from "../../core/util/shell.js";
import { webUrl } from "../../core/util/web-url.js";
import { Refusal, textField } from "../embedded-host/refusal.js";
import { writeRecording } from "../recording/file.js";
import { feed } from "./feed.js";
import { sendFile, withUploads } from "./files.js";
import type { Inspection } from "./inspection.js";
import type { Request, Route } from "./server.js";
import type { Entry } from "./timeline.js";
import type { Details, SavedTest } from "./wire.js";

const TEST_NAME = /^[\p{L}\p{N}][\p{L}\p{M}\p{N}_-]{0,59}$/u;

/** No route starts a program, or reads or writes a path that the request names. */
export function routesOf(inspection: Inspection): Route[] {
  const { questions, tools, recorder } = inspection;
  const done = (act: (id: string, body: Request["body"]) => void) => (request: Request) => {
    act(request.ids[0] as string, request.body);
    return {};
  };
  return [
    ["GET", /^\/api\/feed$/, ({ response }) => feed(response, inspection)],
    ["GET", /^\/api\/tools$/, () => tools.list()],
    ["GET", /^\/api\/tools\/([^/]+)$/, ({ ids: [name = ""] }) => tools.view(name)],
    [
      "GET",
      /^\/api\/output\/([^/]+)\/(\d+)$/,
      ({ ids: [name = "", start] }) => inspection.extension(name).outputFrom(Number(start)),
    ],
    ["GET", /^\/api\/steps\/([^/]+)$/, ({ ids: [id] }) => detailsOf(inspection, id)],
    [
      "GET",
      /^\/api\/steps\/([^/]+)\/files\/(\d+)$/,
      ({ ids: [id, index], response }) => sendFile(response, entryOf(inspection, id).details, Number(index)),
    ],
    ["GET", /^\/api\/steps\/([^/]+)\/sign-in$/, (request) => leadToSignIn(inspection, request)],
    ["GET", /^\/api\/omissions\/([^/]+)$/, ({ ids: [name] }) => recorder.omissionsOf(sent(inspection, name))],
    ["POST", /^\/api\/steps\/([^/]+)\/cancel$/, done((id) => inspection.cancel(id))],
    ["POST", /^\/api\/steps\/([^/]+)\/answer$/, done((id, { answer }) => questions.answer(id, answer))],
    ["POST", /^\/api\/steps\/([^/]+)\/again$/, ({ ids: [id] }) => ({ id: callAgain(inspection, id) })],
    [
      "POST",
      /^\/api\/schedules\/([^/]+)$/,
      done((extension, { name }) => inspection.runSchedule(extension, textField(name))),
    ],
    [
      "POST",
      /^\/api\/calls$/,
      ({ body }) => ({ id: inspection.call(filled(textField(body.name), "a tool"), sent(inspection, body.args)) }),
    ],
    ["POST", /^\/api\/turns$/, ({ body }) => ({ id: postTurn(inspection, body) })],
    ["POST", /^\/api\/recordings$/, ({ body }) => saveTest(inspection, body)],
  ];
}

function entryOf({ timeline }: Inspection, id = ""): Entry {
  const entry = timeline.entry(id);
  if (!entry) throw new Refusal(404, "The inspector has forgotten this step, to keep its memory bounded.");
  return entry;
}

/** A text from the page, with the secrets that its marks stand for. */
function sent({ display }: Inspection, value: unknown): string {
  const text = textField(value);
  if (Buffer.byteLength(text) > HOST_BODY_BYTES)
    throw new Refusal(413, "This is over 1 MiB, which is the most that Golem takes.");
  return display.marks.restore(text);
}

function filled(text: string, what: string): string {
  if (!text.trim()) throw new Refusal(400, `This needs ${what}.`);
  return text;
}

function detailsOf(inspection: Inspection, id: string | undefined): Details {
  const entry = entryOf(inspection, id);
  const { kind, name } = entry.step;
  return {
    ...inspection.display.details(entry),
    isOffered: kind === "call" && inspection.tools.wayTo(name) !== undefined,
  };
}

function callAgain(inspection: Inspection, id: string | undefined): string {
  const { step, details } = entryOf(inspection, id);
  if (step.kind !== "call") throw new Refusal(400, "Only a tool call can be run again.");
  if (details.isCut) throw new Refusal(413, "Its arguments are over 1 MiB, which no model can send.");
  return inspection.call(details.via ?? step.name, details.input);
}

/** The address may hold a client's id that counts as a secret, so the page is not given it. */
function leadToSignIn(inspection: Inspection, { ids: [id], response }: Request): undefined {
  const { step, details } = entryOf(inspection, id);
  const address = step.kind === "sign-in" && step.endedAt === undefined && webUrl(details.input);
  if (!address) throw new Refusal(409, "This sign-in has ended. Ask again for what you wanted.");
  response.writeHead(303, { location: address.href, "referrer-policy": "no-referrer" }).end();
}

function postTurn(inspection: Inspection, { conversation, text, files, model }: Request["body"]): string {
  const [name, { folder, stateRoot }] = [...inspection.host.folders][0] ?? ["", { folder: ".", stateRoot: undefined }];
  const state = new StateFolder(stateRoot, name, stateRoot === projectStateRoot(folder));
  return inspection.say(
    filled(sent(inspection, conversation), "a conversation"),
    filled(withUploads(sent(inspection, text), files, state), "a message"),
    textField(model).trim() || null,
  );
}

function saveTest(inspection: Inspection, { conversation: given, name, replace }: Request["body"]): SavedTest {
  const { recorder, watched } = inspection;
  const stem = textField(name)
    .trim()
    .replace(/\.json$/, "");
  if (!TEST_NAME.test(stem))
    throw new Refusal(400, 'A name is up to 60 letters, digits, "-" and "_", such as order-a-pizza.');
  const file = join(watched[0]?.folder ?? ".", "test", "recordings", `${stem}.json`);
  const shown = relative(".", file);
  if (replace !== true && existsSync(file)) throw new Refusal(409, `${shown} exists already.`);
  const conversation = filled(sent(inspection, given), "a conversation");
  writeRecording(file, recorder.recordingOf(conversation));
  const folders = watched.map(({ folder }) => relative(".", folder) || ".");
  const flags = folders.join() === "." ? [] : folders.flatMap((folder) => ["--dir", folder]);
  const words = [shown, ...flags].map(shellWord);
  return { file: shown, command: `golem replay ${words.join(" ")}`, omissions: recorder.omissionsOf(conversation) };
}
