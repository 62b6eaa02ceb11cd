import { uninstallExtension } from "../../packaging/install/uninstall.js";
import { log } from "../../protocol/log.js";

export async function run(name: string): Promise<number> {
  log(`Removed ${await uninstallExtension(name)}. Restart \`golem serve\` to stop it.`);
  return 0;
}
