import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { SDK_ROOT } from "../../core/environment/own-package.js";
import type { Extension } from "../../core/extension/extension.js";
import { ToolError } from "../../core/protocol/errors.js";
import { describeThrown } from "../../core/util/thrown.js";
import { patientFetch } from "../../host/client/patient-fetch.js";
import type { Authority } from "./discovery.js";
import type { RefreshOrder } from "./refresher.js";
import { labelOf, type Service, scopesIn } from "./settings.js";
import type { Visitor } from "./sign-in.js";
import {
  covers,
  type Grant,
  hideGrant,
  LoginFile,
  loginCommand,
  loginsFolder,
  type StoredLogin,
  type Wanted,
} from "./store.js";

const REFRESHER = join(SDK_ROOT, "dist", "refresher.js");
const POLL_MS = 500;
/** A token must outlast the request that carries it. */
const MARGIN_MS = 60_000;

/** A person has to sign in. The request that met this did not run, and the message names the command. */
export class LoginNeeded extends ToolError {}

/** For a service that says by itself whether it wants a login, and where, as an MCP server does. */
export interface Negotiation {
  wantedBy(response: Response): Wanted | undefined;
  offer(wanted: Wanted | undefined): Promise<Authority>;
}

/** The tokens for one service: it gets, keeps, renews and sends them. */
export class Login {
  readonly extension: Extension;
  readonly service: Service;
  readonly file: LoginFile;
  readonly #negotiation: Negotiation | undefined;
  readonly #folder: string;
  /** The requests that were refused even with a new login's token, by method and path. */
  readonly #hopeless = new Set<string>();
  /** Nothing has been sent since this process signed in. */
  #isUntried = false;
  #renewal: Promise<void> | undefined;
  #refusedToken: string | undefined;

  constructor(extension: Extension, service: Service, negotiation?: Negotiation) {
    this.extension = extension;
    this.service = service;
    this.#negotiation = negotiation;
    this.#folder = loginsFolder(extension);
    this.file = new LoginFile(this.#folder, service);
    for (const secret of [service.oauth.clientSecret, service.oauth.privateKey]) extension.secrets.add(secret);
  }

  /** The grant is left out if it is not for the scopes or the client that the settings now name. */
  read(): StoredLogin {
    const { grant, ...stored } = this.file.read();
    hideGrant(this.extension.secrets, grant);
    const { scopes, flow, clientId } = this.service.oauth;
    const isOthers =
      (flow === "client") !== Boolean(grant?.isClients) || (clientId && clientId !== grant?.client.client_id);
    return covers(grant, scopes?.join(" ")) && !isOthers ? { ...stored, grant } : stored;
  }

  async token(): Promise<string> {
    this.#isUntried = false;
    const { grant: stored } = this.read();
    const grant = this.#isDue(stored) ? await this.#renew(stored) : stored;
    if (!grant || (grant === stored && hasExpired(grant, 0))) throw await this.#need(grant);
    return grant.tokens.access_token;
  }

  /** Sends a request with the token, and again with a new one after a 401. The caller has checked where it goes. */
  async fetch(url: string | URL, init: RequestInit = {}): Promise<Response> {
    const send = (grant: Grant | undefined): Promise<Response> => {
      const headers = new Headers(init.headers);
      if (grant) headers.set("authorization", `Bearer ${grant.tokens.access_token}`);
      return patientFetch(url, { ...init, headers: Object.fromEntries(headers) });
    };
    const { method = "GET" } = init;
    const { origin, pathname } = new URL(url);
    // A redirect to another origin loses the token, and a write that was redirected may have run.
    const isOwn = (response: Response): boolean =>
      !response.redirected || (new URL(response.url).origin === origin && /^(GET|HEAD)$/.test(method));
    const stored = this.read();
    let grant = this.#isDue(stored.grant) ? await this.#renew(stored.grant) : stored.grant;
    if (!grant && !this.#negotiation) throw await this.#need(grant);
    let response = await send(grant);
    if (grant && grant === stored.grant && response.status === 401 && isOwn(response)) {
      grant = await this.#renew(grant);
      if (grant && grant !== stored.grant) {
        await response.body?.cancel();
        response = await send(grant);
      }
    }
    if (!isOwn(response) || this.service.oauth.flow === "client") return response;
    // An API that refuses a token which was issued just now does not like the request, and no sign-in would help.
    if (response.status === 401 && this.#isUntried) this.#hopeless.add(method + pathname);
    this.#isUntried = false;
    const isRefused =
      response.status === 401 && (!grant || (grant === stored.grant && !this.#hopeless.has(method + pathname)));
    const wanted = this.#negotiation ? this.#negotiation.wantedBy(response) : isRefused && {};
    if (wanted) {
      await response.body?.cancel();
      throw await this.#need(grant, wanted, response.status === 403);
    }
    if (response.ok && grant && stored.wanted && covers(grant, stored.wanted.scope))
      await this.#note((now) => (covers(now.grant, now.wanted?.scope) && now.grant ? undefined : now.wanted));
    return response;
  }

  /** Runs the service's flow, and stores the grant. */
  async signIn(visitor?: Visitor): Promise<void> {
    const grant = await this.#obtain(visitor);
    await this.file.update(async () => ({ grant, wanted: undefined }));
    this.#isUntried = true;
  }

  /** Resolves when there has been a new login since the last refusal. */
  async changed(signal: AbortSignal): Promise<void> {
    do await sleep(POLL_MS, undefined, { signal });
    while (!this.hasChanged());
  }

  /** A refresh leaves `wanted` as it is, so two refused processes do not wake each other with theirs. */
  hasChanged(): boolean {
    const { grant, wanted } = this.read();
    return !wanted && grant !== undefined && grant.tokens.access_token !== this.#refusedToken;
  }

  /** So that `golem status` shows a missing login before a call has met it. */
  async noteIfMissing(): Promise<void> {
    if (this.service.oauth.flow !== "client" && !this.read().grant) await this.#need(undefined);
  }

  /** Records that the owner was asked, and has not signed in. */
  noteAsked(askAgainAt: number): Promise<void> {
    return this.#note(({ wanted }) => wanted && { ...wanted, askAgainAt });
  }

  get #command(): string {
    const { installed, manifest } = this.extension;
    return loginCommand(this.service.name, installed ? { extension: manifest.name } : { dir: manifest.folder });
  }

  #isDue(grant: Grant | undefined): boolean {
    return grant ? hasExpired(grant, MARGIN_MS) : this.service.oauth.flow === "client";
  }

  /** Gives the same object when there is no way to a newer grant, and nothing when the grant has ended. */
  async #renew(used: Grant | undefined): Promise<Grant | undefined> {
    const isCurrent = (): boolean => isDeepStrictEqual(this.read().grant, used);
    const replace = (): Promise<void> =>
      this.file.update(async () => (isCurrent() ? { grant: await this.#obtain(), wanted: undefined } : undefined));
    const isClient = this.service.oauth.flow === "client";
    try {
      if (isCurrent() && (isClient || used?.tokens.refresh_token)) {
        this.#renewal ??= (isClient ? replace() : this.#refresh(used as Grant)).finally(() => {
          this.#renewal = undefined;
        });
        await this.#renewal;
      }
    } catch (error) {
      // A token that is only about to expire still serves.
      if (used && hasExpired(used, MARGIN_MS) && !hasExpired(used, 0)) return used;
      const reason = describeThrown(error).replace(/\.?$/, ".");
      const failure = isClient
        ? `could not sign in: ${reason}`
        : `could not refresh its login: ${reason} If that lasts, run: ${this.#command}`;
      throw new ToolError(`${labelOf(this.service)} ${failure}`, { kind: "unavailable" });
    }
    const { grant } = this.read();
    return isDeepStrictEqual(grant, used) ? used : grant;
  }

  async #refresh(used: Grant): Promise<void> {
    const order: RefreshOrder = { folder: this.#folder, service: this.service, used };
    const child = spawn(process.execPath, [REFRESHER], { detached: true, stdio: ["pipe", "pipe", "ignore"] });
    child.stdin.on("error", () => {}).end(JSON.stringify(order));
    const [[status, signal], problem] = await Promise.all([once(child, "exit"), text(child.stdout)]);
    if (status !== 0) throw new Error(problem || `the program for that ended with ${signal ?? status}`);
  }

  async #obtain(visitor?: Visitor): Promise<Grant> {
    const stored = this.file.read();
    const [{ signIn }, offered] = await Promise.all([import("./sign-in.js"), this.#negotiation?.offer(stored.wanted)]);
    return signIn(this.extension.secrets, this.service, { offered, stored, visitor });
  }

  async #need(refused: Grant | undefined, more: Wanted = {}, isWider = false): Promise<LoginNeeded> {
    const token = refused?.tokens.access_token;
    this.#refusedToken = token;
    await this.#note(({ grant, wanted }) => {
      // A project's copy with other settings must not make the installed copy's login look needed.
      const isOthers = !grant && !this.extension.installed && this.file.read().grant;
      if (grant?.tokens.access_token !== token || isOthers) return wanted;
      const scope = scopesIn(wanted?.scope, more.scope).join(" ") || undefined;
      return { ...wanted, ...more, oauth: this.service.oauth, scope };
    });
    const need = isWider ? "a login with more permissions" : "a login";
    return new LoginNeeded(`${labelOf(this.service)} needs ${need}. Run: ${this.#command}`, { kind: "unavailable" });
  }

  /** What is wanted is only a hint, so a failure to store it is passed over. */
  async #note(wantedAfter: (stored: StoredLogin) => Wanted | undefined): Promise<void> {
    const change = async (): Promise<Partial<StoredLogin> | undefined> => {
      const stored = this.read();
      const wanted = wantedAfter(stored);
      return JSON.stringify(wanted) === JSON.stringify(stored.wanted) ? undefined : { wanted };
    };
    await this.file.update(change).catch((error) => this.extension.log.debug(`cannot write ${this.file.path}`, error));
  }
}

/** A token that lives only for a minute or two is used for half its life. */
function hasExpired({ expiresAt, tokens }: Grant, margin: number): boolean {
  return expiresAt !== undefined && expiresAt - Math.min(margin, (tokens.expires_in ?? 0) * 500) <= Date.now();
}
