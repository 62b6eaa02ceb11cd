import { existsSync } from "node:fs";
import { basename } from "node:path";
import { tellUser } from "../../../core/extension/stderr.js";
import { SetupError } from "../../../core/protocol/errors.js";
import { printable } from "../../../core/util/text.js";
import { stateFolderOf } from "../../packaging/install/host-conf.js";
import { folderNamed, notInstalled, readInstalled } from "../../packaging/install/installed.js";
import { isInstalled } from "../../packaging/install/layout.js";
import { readLog } from "../../packaging/install/logs.js";
import { stopRequested } from "../stop-signal.js";
import { print } from "../terminal/style.js";

const IN_HOST_LOG = "Its output is in that of `golem serve`.";

export async function run(given: string, { follow = false }): Promise<number> {
  const folder = folderNamed(given);
  const name = basename(folder);
  const stateFolder = stateFolderOf(name);
  const isThere = isInstalled(folder, IN_HOST_LOG);
  // The log of an extension that was uninstalled stays with the rest of its state.
  if (!isThere && !existsSync(stateFolder)) throw notInstalled(given);

  async function show(): Promise<void> {
    let isEmpty = true;
    for await (const text of readLog(stateFolder, { follow })) {
      isEmpty &&= !text;
      if (text && !(await print(printable(text)))) return;
    }
    if (isEmpty) tellUser(`${name} has logged nothing. Its log begins when \`golem serve\` starts it.`);
  }

  if (isThere && !existsSync(stateFolder) && !readInstalled(folder).hasWrapper) {
    throw new SetupError(
      `${name} was installed by a release that keeps no log. ${IN_HOST_LOG} To get a log, install it again with --force.`,
    );
  }
  await (follow ? Promise.race([show(), stopRequested()]) : show());
  return 0;
}
