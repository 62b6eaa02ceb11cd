import { tellUser } from "../../../runtime/extension/log.js";
import { uninstallExtension } from "../../packaging/install/uninstall.js";

export async function run(name: string): Promise<number> {
  tellUser(`Removed ${await uninstallExtension(name)}. Restart \`golem serve\` to stop it.`);
  return 0;
}
