import { existsSync, realpathSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { AuthorizationServer } from "oauth4webapi";
import { readJsonFile } from "../../core/environment/package-json.js";
import { givenStateRoot, projectStateRoot, userStateRoot } from "../../core/environment/state-root.js";
import type { Extension } from "../../core/extension/extension.js";
import { withLock } from "../../core/extension/process-lock.js";
import type { Secrets } from "../../core/extension/secrets/secrets.js";
import { folderNameOf } from "../../core/extension/state.js";
import { recordsIn, refuseNewerFormat, withRoomFor } from "../../core/extension/state-files.js";
import { isObject } from "../../core/protocol/json.js";
import { KIB } from "../../core/protocol/limits.js";
import { hexHash } from "../../core/util/hash.js";
import { shellWord } from "../../core/util/shell.js";
import { type OAuthSettings, type Service, scopesIn } from "./settings.js";

const FORMAT = 1;
/** More than a login takes, with the tokens that a refresh may add. */
const ROOM_BYTES = 128 * KIB;

/** A client at an authorization server: all that it takes to ask for tokens. */
export interface Party {
  client: { client_id: string; client_secret?: string; token_endpoint_auth_method?: string };
  authorizationServer: string;
  /** Without it, the server has the default addresses of MCP's revision 2025-03-26. */
  metadata?: AuthorizationServer;
  resource?: string;
}

export interface Grant extends Party {
  tokens: { access_token: string; refresh_token?: string; expires_in?: number };
  /** In milliseconds since 1970. */
  expiresAt?: number;
  /** What was asked for, since a server need not say what it gave. */
  scope?: string;
  /** The tokens are the client's own, and no person's. */
  isClients?: boolean;
}

/** What a running extension lacks a login for. `golem login` cannot always find that out by itself. */
export interface Wanted {
  oauth?: OAuthSettings;
  scope?: string;
  /** An MCP server's transport. */
  type?: "http" | "streamable-http" | "sse";
  resourceMetadataUrl?: string;
  /** Set once the owner has been asked in vain. In milliseconds since 1970. */
  askAgainAt?: number;
}

export interface StoredLogin {
  kind?: Service["kind"];
  /** The service's name. */
  server: string;
  url: string;
  grant?: Grant;
  wanted?: Wanted;
}

/** The login of one extension to one service. */
export class LoginFile {
  readonly path: string;
  readonly #blank: StoredLogin;

  constructor(folder: string, { kind, name, url }: Omit<Service, "oauth">) {
    this.path = join(folder, `${hexHash(JSON.stringify([name, url]), 16)}.json`);
    this.#blank = { kind, server: name, url };
  }

  read(): StoredLogin {
    const stored = readLogin(this.path);
    return stored?.url === this.#blank.url ? stored : this.#blank;
  }

  /**
   * Reads, changes and writes it while no other process can. A change that gives `undefined` writes nothing. A change may
   * spend a token, so it begins only when its outcome can be saved.
   */
  update(change: (stored: StoredLogin) => Promise<Partial<StoredLogin> | undefined>): Promise<void> {
    return withLock(this.lockFor("login"), () =>
      withRoomFor(this.path, ROOM_BYTES, async (replace) => {
        const stored = this.read();
        const changes = await change(stored);
        if (changes) replace(`${JSON.stringify({ format: FORMAT, ...stored, ...changes }, null, 2)}\n`);
      }),
    );
  }

  /** Gives what it held. */
  remove(): Promise<StoredLogin> {
    return withLock(this.lockFor("login"), () => {
      const stored = this.read();
      rmSync(this.path, { force: true });
      return stored;
    });
  }

  /** One process at a time changes the file, and one at a time has a question open in the chat. */
  lockFor(work: "login" | "asking"): string {
    const folder = dirname(this.path);
    // A replay's folder is a link to the real one, whose locks it must share.
    return join(
      existsSync(folder) ? realpathSync(folder) : folder,
      "..",
      "locks",
      `${work}-${basename(this.path, ".json")}`,
    );
  }
}

/** The logins in a folder, the latest first. */
export function loginsIn(folder: string): StoredLogin[] {
  const files = recordsIn(folder).map((name) => join(folder, `${name}.json`));
  const timeOf = (file: string): number => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  return files.sort((a, b) => timeOf(b) - timeOf(a)).flatMap((file) => readLogin(file) ?? []);
}

/** `golem dev` points GOLEM_STATE_DIR into the project, which is no place for tokens. */
export function loginsFolder({ env, manifest }: Pick<Extension, "env" | "manifest">): string {
  const given = givenStateRoot(env);
  const project = dirname(given ?? "");
  const isInProject = given === projectStateRoot(project) && existsSync(join(project, "package.json"));
  return join(given && !isInProject ? given : userStateRoot(), folderNameOf(manifest.name || "extension"), "logins");
}

/** The command that signs in to a service, ready to paste into a shell. */
export function loginCommand(name: string, { extension, dir }: { extension?: string; dir?: string }): string {
  const place = extension ? ["--extension", extension] : dir ? ["--dir", dir] : [];
  return ["golem", "login", name, ...place].map(shellWord).join(" ");
}

export function covers(grant: Grant | undefined, scope: string | undefined): boolean {
  const given = scopesIn(grant?.scope);
  return scopesIn(scope).every((one) => given.includes(one));
}

export function hideGrant(secrets: Secrets, { tokens, client }: Partial<Grant> = {}): void {
  for (const token of [tokens?.access_token, tokens?.refresh_token]) secrets.addToken(token);
  secrets.add(client?.client_secret);
}

/** A damaged file counts as no login, and the next one replaces it. */
function readLogin(file: string): StoredLogin | undefined {
  const json = readJsonFile(file);
  if (!isObject(json)) return undefined;
  refuseNewerFormat(file, json.format, FORMAT);
  const stored = json as unknown as StoredLogin;
  if (typeof stored.grant?.tokens?.access_token !== "string" || !stored.grant.client) delete stored.grant;
  return typeof stored.server === "string" ? stored : undefined;
}
