import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { parseCommandString } from "execa";
import open from "open";
import { tellUser } from "../../../core/extension/stderr.js";
import { SetupError, UsageError } from "../../../core/protocol/errors.js";
import { printable } from "../../../core/util/text.js";
import { briefly } from "../../../features/mcp/client/failures.js";
import { revoke } from "../../../features/oauth/requests.js";
import { labelOf } from "../../../features/oauth/settings.js";
import type { Visit } from "../../../features/oauth/sign-in.js";
import {
  hideGrant,
  LoginFile,
  loginCommand,
  loginsFolder,
  loginsIn,
  type StoredLogin,
} from "../../../features/oauth/store.js";
import { stateFolderOf } from "../../packaging/install/host-conf.js";
import { extensionNames } from "../../packaging/install/layout.js";
import { enterExtension, findLogin, type Place } from "../find-login.js";
import { print } from "../terminal/style.js";

const WAIT_MINUTES = 10;

interface Flags extends Place {
  browser: boolean;
  status?: boolean;
  out?: boolean;
}

export async function run(name: string | undefined, { browser, status, out, ...place }: Flags): Promise<number> {
  if (status) await showLogins(name, place);
  else if (name === undefined) throw new UsageError("name the login, as in `golem login wiki`, or give --status.");
  else await (out ? signOut(name, place) : signIn(name, place, browser));
  return 0;
}

async function signIn(name: string, place: Place, opensBrowser: boolean): Promise<void> {
  // Both are taken before the extension loads. Its settings must not choose a program, nor its secrets garble the address.
  const [program, write] = [process.env.BROWSER, process.stderr.write.bind(process.stderr)];
  const login = await findLogin(name, place);
  const { extension, file } = login;
  const ended = new AbortController();
  const late = new Error(`nobody signed in within ${WAIT_MINUTES} minutes. Run the command again.`);
  const timer = setTimeout(() => ended.abort(late), WAIT_MINUTES * 60_000);

  function show({ address, code, accept }: Visit): void {
    write(printable(`To sign in to ${name}, open this address:\n\n${address}\n\n`));
    if (opensBrowser) void openBrowser(address, program);
    if (!accept) return void write(printable(`The code for that page is ${code}\n`));
    tellUser("If you end at a page that does not load, copy its address and paste it here.");
    createInterface({ input: process.stdin, terminal: false, signal: ended.signal }).on("line", (line) => {
      if (line.trim() && !accept(line))
        tellUser("That is not the address of this login. It holds a code and a state, and must be pasted whole.");
    });
  }
  try {
    await login.signIn({ show, signal: ended.signal });
  } catch (error) {
    throw new SetupError(`cannot sign in to ${name}: ${briefly(extension, ended.signal.reason ?? error)}`);
  } finally {
    clearTimeout(timer);
    ended.abort();
  }
  tellUser(
    `Signed in to ${name}. The tokens are in ${file.path}, and a running ${extension.manifest.name} picks them up.`,
  );
}

/** `program` is the value of BROWSER. A failure is passed over, since the address has been printed. */
async function openBrowser(address: string, program: string | undefined): Promise<void> {
  const [command, ...args] = parseCommandString(program ?? "");
  if (!command) return void (await open(address).catch(() => undefined))?.on("error", () => {});
  const filled = args.includes("%s") ? args.map((word) => (word === "%s" ? address : word)) : [...args, address];
  spawn(command, filled, { stdio: "ignore", detached: true })
    .on("error", () => {})
    .unref();
}

/** It ends the logins of that name at every address, also one that the extension no longer uses. */
async function signOut(name: string, place: Place): Promise<void> {
  const login = await findLogin(name, place).catch(() => undefined);
  const extension = login?.extension ?? enterExtension(place).extension;
  const folder = loginsFolder(extension);
  const stored = loginsIn(folder).filter(({ server }) => server === name);
  if (stored.length === 0)
    throw new SetupError(`${extension.manifest.name} has no login "${name}". See: golem login --status`);
  for (const { url } of stored) {
    const { grant } = await new LoginFile(folder, { name, url }).remove();
    if (!grant) continue;
    hideGrant(extension.secrets, grant);
    const problem = await revoke(grant, login?.service.oauth ?? {}).then(
      (isRevoked) => !isRevoked && "it offers no way to do that",
      (error) => briefly(extension, error),
    );
    if (problem)
      tellUser(`The service has not revoked the tokens: ${problem}. Remove the access in your account there.`);
  }
  tellUser(stored.some(({ grant }) => grant) ? `Signed out of ${name}.` : `${name} was not signed in.`);
}

/** Outside a project, it shows those of every installed extension. */
async function showLogins(name: string | undefined, place: Place): Promise<void> {
  const isEvery = place.dir === undefined && place.extension === undefined && !existsSync("package.json");
  const folders: [string, Place][] = isEvery
    ? extensionNames().map((extension) => [join(stateFolderOf(extension), "logins"), { extension }])
    : [[loginsFolder(enterExtension(place).extension), place]];
  const lines = folders.flatMap(([folder, at]) =>
    loginsIn(folder)
      .filter(({ server, grant, wanted }) => (name ?? server) === server && (grant || wanted))
      .map((login) => describeLogin(login, at)),
  );
  await print(`${printable(lines.join("\n")) || "There are no logins."}\n`);
}

function describeLogin({ kind, server: name, url, grant, wanted }: StoredLogin, place: Place): string {
  // The rest of the address may hold a key.
  const title = `${labelOf({ kind, name })}${place.extension ? ` of ${place.extension}` : ""}, at ${URL.parse(url)?.host}`;
  if (!grant || wanted) return `${title}: needs a login. Run: ${loginCommand(name, place)}`;
  return `${title}: signed in${grant.scope ? `, for ${grant.scope}` : ""}`;
}
