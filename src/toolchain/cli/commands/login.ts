import { spawn } from "node:child_process";
import { parseCommandString } from "execa";
import open from "open";
import { tellUser } from "../../../core/extension/stderr.js";
import { SetupError } from "../../../core/protocol/errors.js";
import { briefly } from "../../../features/mcp/client/failures.js";
import { hasOwnAuthorization } from "../../../features/mcp/client/login/login.js";
import { LoginFile } from "../../../features/mcp/client/login/store.js";
import { findServer, type Place } from "../login/find-server.js";
import { Redirect } from "../login/redirect.js";
import { signIn } from "../login/sign-in.js";

export async function run(name: string, { browser, ...place }: Place & { browser: boolean }): Promise<number> {
  // Read first, since an extension's own settings must not choose what program is run.
  const program = process.env.BROWSER;
  const { extension, server } = await findServer(name, place);
  if (!("url" in server))
    throw new SetupError(`MCP server "${name}" is a program, and takes no login. Give it what it needs in "env".`);
  if (hasOwnAuthorization(server))
    throw new SetupError(`MCP server "${name}" has an Authorization header, so a login would not be used. Remove it.`);

  const file = new LoginFile(extension, name, server.url);
  const stored = file.read();
  const redirect = await Redirect.listen(server.oauth?.callbackPort);
  try {
    const grant = await signIn(extension, name, server, stored, redirect, (address) => {
      tellUser(`To sign in to ${name}, open this address:\n\n${address.href}\n`);
      tellUser("If your browser is on another machine, it ends at a page that does not load. Paste that address here.");
      if (browser) void openBrowser(address, program);
      return redirect.wait();
    });
    await file.update(async () => ({ grant, wanted: undefined }));
  } catch (error) {
    throw error instanceof SetupError
      ? error
      : new SetupError(`cannot sign in to ${name}: ${briefly(extension, error)}`);
  } finally {
    await redirect.close();
  }
  tellUser(
    `Signed in to ${name}. The tokens are in ${file.path}, and a running ${extension.manifest.name} picks them up.`,
  );
  return 0;
}

/** `program` is the value of BROWSER. A failure is passed over, since the address has been printed. */
async function openBrowser({ href }: URL, program: string | undefined): Promise<void> {
  const [command, ...args] = parseCommandString(program ?? "");
  if (!command) return void (await open(href).catch(() => undefined))?.on("error", () => {});
  const filled = args.includes("%s") ? args.map((word) => (word === "%s" ? href : word)) : [...args, href];
  spawn(command, filled, { stdio: "ignore", detached: true })
    .on("error", () => {})
    .unref();
}
