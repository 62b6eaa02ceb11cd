import { currentScope } from "../../core/call/call.js";
import { Cancellation } from "../../core/call/cancellation.js";
import { jobOf } from "../../core/extension/call-path.js";
import type { CallInfo } from "../../core/extension/events.js";
import { acquireLock } from "../../core/extension/process-lock.js";
import { possibleCallers, rootOf } from "../../core/person/conversation.js";
import { canReachUser, reachUser } from "../../core/person/reach.js";
import { ToolError } from "../../core/protocol/errors.js";
import { APPROVAL_TIMEOUT_MS, TELL_MS } from "../../core/protocol/limits.js";
import type { UserMessage } from "../../core/protocol/user.js";
import { eventIn } from "../../core/protocol/wake.js";
import { describeThrown } from "../../core/util/thrown.js";
import { deferred } from "../../core/util/waiting.js";
import { saysSkip } from "../chat/answers.js";
import { escapeMarkdown } from "../chat/markdown.js";
import { type Login, LoginNeeded } from "./login.js";
import { Refusal } from "./requests.js";
import type { Visit } from "./sign-in.js";

const NOT_SIGNED_IN = "The owner was asked to sign in, and has not.";

/** The calls that need one login wait for one question. */
const attempts = new WeakMap<Login, Promise<string | undefined>>();
/** When the person at hand may be asked again. What they leave is no business of an installed copy, so it is not stored. */
const pausesAtHand = new WeakMap<Login, number>();

/** Does some work. If that needs a login, the owner signs in from their chat, and the work is done again. */
export async function withLogin<Value>(
  login: Login,
  work: () => Promise<Value>,
  signal?: AbortSignal | null,
): Promise<Value> {
  try {
    return await work();
  } catch (error) {
    // With no `callbackUrl`, the extension is starting or has no host, and cannot wait for a person.
    if (!(error instanceof LoginNeeded) || !login.extension.callbackUrl) throw error;
    await waitForLogin(login, error, signal);
    return work().catch(async (again) => {
      // Signing in has not helped, so the next call must not ask for the same.
      if (again instanceof LoginNeeded && again.message === error.message)
        await pauseAsking(login, await isInChat(login), login.extension.limits.loginPause);
      throw again;
    });
  }
}

async function waitForLogin(login: Login, need: LoginNeeded, signal?: AbortSignal | null): Promise<void> {
  const scope = currentScope();
  const attempt = attempts.get(login) ?? askOnce(login, scope?.call).finally(() => attempts.delete(login));
  attempts.set(login, attempt);

  const leaving = new Cancellation();
  const unfollow = [leaving.follow(signal ?? undefined), leaving.follow(scope?.cancellation.signal)];
  const asker = scope && rootOf(scope.call);
  if (asker) asker.openQuestions++;
  try {
    const failure = await leaving.race(attempt);
    if (failure !== undefined) throw new LoginNeeded(`${failure} ${need.message}`.trim(), { kind: "unavailable" });
  } finally {
    if (asker) asker.openQuestions--;
    for (const stop of unfollow) stop();
  }
}

/** Gives what the caller is to be told if there is no login at its end. It outlasts the call that began it. */
async function askOnce(login: Login, call: CallInfo | undefined): Promise<string | undefined> {
  const { extension, file } = login;
  if (!(await canReachUser(extension, undefined, undefined))) return "";
  const stop = new AbortController();
  extension.hooks.add({ kind: "stop", label: "a sign-in", run: () => stop.abort() });
  const inChat = await isInChat(login);
  const unlock = inChat ? await acquireLock(file.lockFor("asking"), { signal: stop.signal }) : undefined;
  try {
    if (login.hasChanged()) return undefined;
    const askAgainAt = inChat ? login.read().wanted?.askAgainAt : pausesAtHand.get(login);
    if (askAgainAt !== undefined && (Date.now() < askAgainAt || !(await isForPerson(login, call))))
      return NOT_SIGNED_IN;
    const ended = deferred<string>();
    const asking = ask(login, inChat, stop.signal, ({ address }) =>
      extension.events.emit("job-began", jobOf("sign-in", login.service.name, address, call), ended.promise),
    );
    ended.resolve(asking.then((failure) => (failure === undefined ? "Signed in." : Promise.reject(failure))));
    return await asking;
  } finally {
    unlock?.();
  }
}

async function isInChat({ extension }: Login): Promise<boolean> {
  const inbox = await extension.person.inboxFor({ callers: [] }, AbortSignal.timeout(TELL_MS)).catch(() => undefined);
  return Boolean(inbox?.channel);
}

async function pauseAsking(login: Login, inChat: boolean, milliseconds: number): Promise<void> {
  if (inChat) await login.noteAsked(Date.now() + milliseconds);
  else pausesAtHand.set(login, Date.now() + milliseconds);
}

/** A schedule or an event that asked again would pester the owner for good. */
async function isForPerson({ extension }: Login, call: CallInfo | undefined): Promise<boolean> {
  if (call?.caller.origin !== "host") return false;
  const callers = await possibleCallers(extension, call);
  return !callers?.length || callers.some(({ opening }) => !eventIn(opening));
}

async function ask(
  login: Login,
  inChat: boolean,
  stop: AbortSignal,
  onVisit: (visit: Visit) => void,
): Promise<string | undefined> {
  const { extension } = login;
  const name = escapeMarkdown(login.service.name);
  const ended = new AbortController();
  const signal = AbortSignal.any([stop, ended.signal]);
  // With no origin, a message goes to the owner's private chat. A secret that was hidden in the link would break it.
  const say = (message: UserMessage, timeout: number, accept?: (text: string) => boolean): Promise<unknown> =>
    reachUser(extension, message, {
      origin: undefined,
      timeout,
      signals: accept ? [signal] : [],
      accept,
      isVerbatim: true,
    });
  const tell = (text: string): Promise<unknown> => say({ kind: "tell", text }, TELL_MS).catch(() => {});

  let wasAsked = false;
  function show(visit: Visit): void {
    wasAsked = true;
    onVisit(visit);
    const accept = (text: string): boolean => saysSkip(text) || Boolean(visit.accept?.(text));
    const question = { kind: "ask", text: wordsFor(login, visit), hasOwnSkip: true } as const;
    say(question, APPROVAL_TIMEOUT_MS, accept).then(
      // A device's code stays good when its question has closed.
      (answer) => (answer === undefined ? visit.accept : saysSkip(String(answer))) && ended.abort(),
      (undelivered) => ended.abort(undelivered),
    );
  }
  // `golem login` may be quicker.
  login.changed(signal).then(
    () => ended.abort(),
    () => {},
  );
  try {
    await login.signIn({ show, signal });
    ended.abort();
    await tell(`You are signed in to ${name}.`);
    return undefined;
  } catch (error) {
    if (login.hasChanged()) return undefined;
    const failure = signal.aborted ? signal.reason instanceof ToolError && signal.reason : error;
    const isDeclined = !failure || (failure instanceof Refusal && failure.code === "access_denied");
    const reason = extension.secrets.redact(describeThrown(failure)).replace(/\.?$/, ".");
    if (wasAsked && !stop.aborted && !(failure instanceof ToolError)) {
      await pauseAsking(login, inChat, isDeclined ? extension.limits.loginPause : 0);
      if (failure) await tell(`The sign-in to ${name} failed: ${escapeMarkdown(reason)}`);
    }
    return failure ? `A sign-in from the chat failed: ${reason}` : NOT_SIGNED_IN;
  } finally {
    ended.abort();
  }
}

function wordsFor({ extension, service }: Login, { address, code }: Visit): string {
  const [asker, name] = [extension.manifest.name, service.name].map(escapeMarkdown);
  const next = code
    ? `The code for that page is ${escapeMarkdown(code)}`
    : "If you end at a page that does not load, copy its address and paste it here.";
  return [
    `${asker} needs you to sign in to ${name}. Open this address:`,
    address,
    next,
    "To leave it, write: skip",
  ].join("\n\n");
}
