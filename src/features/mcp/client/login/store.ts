import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type {
  AuthorizationServerMetadata,
  OAuthClientInformationMixed,
  OAuthTokens,
} from "@modelcontextprotocol/client";
import { readText } from "../../../../core/environment/package-json.js";
import { givenStateRoot, projectStateRoot, userStateRoot } from "../../../../core/environment/state-root.js";
import type { Extension } from "../../../../core/extension/extension.js";
import { withLock } from "../../../../core/extension/process-lock.js";
import { folderNameOf } from "../../../../core/extension/state.js";
import { newerFormat, withRoomFor } from "../../../../core/extension/state-files.js";
import { isObject, parseJson } from "../../../../core/protocol/json.js";
import { KIB } from "../../../../core/protocol/limits.js";
import { hexHash } from "../../../../core/util/hash.js";
import type { McpHttpServer } from "../../config.js";

const FORMAT = 1;
/** More than a login takes, with the tokens that a refresh may add. */
const ROOM_BYTES = 128 * KIB;

/** All that it takes to use a login and to refresh it. */
export interface Grant {
  tokens: OAuthTokens;
  /** In milliseconds since 1970. */
  expiresAt?: number;
  /** What was asked for, since a server need not say what it gave. */
  scope?: string;
  client: OAuthClientInformationMixed;
  authorizationServer: string;
  metadata?: AuthorizationServerMetadata;
  resource?: string;
}

/** What a running extension was refused for. `golem login` cannot always find that out by itself. */
export interface Wanted extends Pick<McpHttpServer, "type" | "oauth"> {
  scope?: string;
  resourceMetadataUrl?: string;
}

export interface StoredLogin {
  server: string;
  url: string;
  grant?: Grant;
  wanted?: Wanted;
}

/** The login of one extension to one server at one URL. */
export class LoginFile {
  readonly path: string;
  readonly #extension: Extension;
  readonly #blank: StoredLogin;

  constructor(extension: Extension, server: string, url: string) {
    const hash = hexHash(JSON.stringify([server, url]), 16);
    this.path = join(loginsFolder(extension), `${hash}.json`);
    this.#extension = extension;
    this.#blank = { server, url };
  }

  read(): StoredLogin {
    const stored = readLogin(this.#extension, this.path);
    return stored?.url === this.#blank.url ? stored : this.#blank;
  }

  /**
   * Reads, changes and writes it while no other process can. A change that gives `undefined` writes nothing. A change may
   * spend a token, so it begins only when its outcome can be saved.
   */
  update(change: (stored: StoredLogin) => Promise<Partial<StoredLogin> | undefined>): Promise<StoredLogin> {
    return withLock(join(dirname(this.path), "..", "locks", `login-${basename(this.path, ".json")}`), () =>
      withRoomFor(this.path, ROOM_BYTES, async (replace) => {
        const stored = this.read();
        const changes = await change(stored);
        if (!changes) return stored;
        const next = { format: FORMAT, ...stored, ...changes };
        hideSecrets(this.#extension, next);
        replace(`${JSON.stringify(next, null, 2)}\n`);
        return next;
      }),
    );
  }
}

/** The server of that name, as a running extension last had it. */
export function lastKnownServer(extension: Extension, server: string): McpHttpServer | undefined {
  const folder = loginsFolder(extension);
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".json")) : [];
  const files = names.map((name) => join(folder, name)).sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs);
  const logins = files.map((file) => readLogin(extension, file)).filter((login) => login?.server === server);
  const found = logins.find((login) => login?.wanted) ?? logins[0];
  return found && { url: found.url, type: found.wanted?.type, oauth: found.wanted?.oauth };
}

export function expiryOf({ expires_in: lifetime }: OAuthTokens): number | undefined {
  return lifetime ? Date.now() + lifetime * 1000 : undefined;
}

/** `golem dev` points GOLEM_STATE_DIR into the project, which is no place for tokens. */
function loginsFolder({ env, manifest }: Extension): string {
  const given = givenStateRoot(env);
  const project = dirname(given ?? "");
  const isInProject = given === projectStateRoot(project) && existsSync(join(project, "package.json"));
  return join(given && !isInProject ? given : userStateRoot(), folderNameOf(manifest.name || "extension"), "logins");
}

/** A damaged file counts as no login, and the next one replaces it. */
function readLogin(extension: Extension, file: string): StoredLogin | undefined {
  const json = parseJson(readText(file) ?? "");
  if (!isObject(json)) return undefined;
  if (typeof json.format === "number" && json.format > FORMAT) throw newerFormat(file, json.format);
  const stored = json as unknown as StoredLogin;
  if (typeof stored.grant?.tokens?.access_token !== "string" || !stored.grant.client) delete stored.grant;
  hideSecrets(extension, stored);
  return stored;
}

function hideSecrets({ secrets }: Extension, { grant }: StoredLogin): void {
  const { access_token, refresh_token, id_token } = grant?.tokens ?? {};
  for (const secret of [access_token, refresh_token, id_token, grant?.client.client_secret])
    if (typeof secret === "string") secrets.add(secret);
}
