import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { readSavedFile } from "../../core/call/results/files.js";
import { shellWord } from "../../core/util/shell.js";
import { Refusal, textField } from "../embedded-host/refusal.js";
import { offersTool } from "../embedded-host/registrations.js";
import { writeRecording } from "../recording/file.js";
import { feed } from "./feed.js";
import type { Inspection } from "./inspection.js";
import type { Request, Route } from "./server.js";
import { listTools } from "./tools.js";
import type { Details, SavedTest } from "./wire.js";

const FORGOTTEN = "The inspector has forgotten this step, to keep its memory bounded.";
const TEST_NAME = /^[\p{L}\p{N}][\p{L}\p{M}\p{N}_-]{0,59}$/u;

/** No route starts a program, or reads or writes a path that the request names. */
export function routesOf(inspection: Inspection): Route[] {
  const { host, timeline, questions, watched } = inspection;
  const done = (act: (id: string, body: Request["body"]) => void) => (request: Request) => {
    act(request.ids[0] as string, request.body);
    return {};
  };
  return [
    ["GET", /^\/api\/feed$/, ({ response }) => void feed(response, timeline, () => inspection.session())],
    ["GET", /^\/api\/tools$/, () => listTools(host.registrations.list(), watched, host.secrets)],
    [
      "GET",
      /^\/api\/output\/([^/]+)$/,
      ({ ids: [name = ""] }) => (watched.get(name)?.output ?? []).map((line) => host.secrets.redact(line)),
    ],
    [
      "GET",
      /^\/api\/steps\/([^/]+)$/,
      ({ ids: [id = ""] }) => host.secrets.redactJson(detailsOf(inspection, id)) as object,
    ],
    ["GET", /^\/api\/steps\/([^/]+)\/files\/(\d+)$/, (request) => sendFile(inspection, request)],
    ["POST", /^\/api\/steps\/([^/]+)\/cancel$/, done((id) => inspection.cancel(id))],
    ["POST", /^\/api\/steps\/([^/]+)\/answer$/, done((id, { answer }) => questions.answer(id, answer))],
    ["POST", /^\/api\/steps\/([^/]+)\/again$/, ({ ids: [id = ""] }) => ({ id: callAgain(inspection, id) })],
    [
      "POST",
      /^\/api\/calls$/,
      ({ body }) => ({ id: inspection.call(filled(body.name, "a tool"), textField(body.args)) }),
    ],
    ["POST", /^\/api\/turns$/, ({ body }) => ({ id: postTurn(inspection, body) })],
    ["POST", /^\/api\/recordings$/, ({ body }) => saveTest(inspection, body)],
  ];
}

function found<Value>(value: Value | undefined): Value {
  if (value === undefined) throw new Refusal(404, FORGOTTEN);
  return value;
}

function filled(value: unknown, what: string): string {
  const text = textField(value);
  if (!text.trim()) throw new Refusal(400, `This needs ${what}.`);
  return text;
}

function detailsOf({ timeline, host }: Inspection, id: string): Details {
  const details = found(timeline.details(id));
  const tool = details.via ?? found(timeline.entry(id)).step.name;
  return { ...details, isOffered: host.registrations.list().some(offersTool(tool)) };
}

/** Repeats a call from the arguments kept here, since the page has them only with secrets hidden. */
function callAgain(inspection: Inspection, id: string): string {
  const { step, details } = found(inspection.timeline.entry(id));
  if (step.kind !== "call") throw new Refusal(400, "Only a tool call can be run again.");
  return inspection.call(details.via ?? step.name, details.input);
}

function postTurn(inspection: Inspection, { conversation, text, model }: Request["body"]): string {
  return inspection.say(
    filled(conversation, "a conversation"),
    filled(text, "a message"),
    textField(model).trim() || null,
  );
}

/** Any file but an image has a type that a browser only downloads. */
function sendFile({ timeline }: Inspection, { ids: [id = "", index], response }: Request): undefined {
  const file = found(timeline.entry(id)).details.files?.[Number(index)];
  const saved = file && readSavedFile(file.path, Infinity);
  if (!file || typeof saved !== "object")
    throw new Refusal(404, "There is no such file. Saved results are cleared after a while.");
  // An SVG image that is opened by itself is a document, which must not act in the page's name.
  const policy = "sandbox; default-src 'none'; style-src 'unsafe-inline'";
  response.writeHead(200, { "content-type": file.type, "content-security-policy": policy }).end(saved.bytes);
}

function saveTest({ recorder, watched }: Inspection, { conversation, name, replace }: Request["body"]): SavedTest {
  const stem = textField(name)
    .trim()
    .replace(/\.json$/, "");
  if (!TEST_NAME.test(stem))
    throw new Refusal(400, 'A name is up to 60 letters, digits, "-" and "_", such as order-a-pizza.');
  const [first] = watched.values();
  const file = join(first?.folder ?? ".", "test", "recordings", `${stem}.json`);
  const shown = relative(".", file);
  if (replace !== true && existsSync(file)) throw new Refusal(409, `${shown} exists already.`);
  writeRecording(file, recorder.recordingOf(filled(conversation, "a conversation")));
  const folders = [...watched.values()].map(({ folder }) => relative(".", folder) || ".");
  const flags = folders.join() === "." ? [] : folders.flatMap((folder) => ["--dir", folder]);
  const words = [shown, ...flags].map(shellWord);
  return { file: shown, command: `golem replay ${words.join(" ")}` };
}
