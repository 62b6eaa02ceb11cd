import { tellUser } from "../../../core/extension/stderr.js";
import { uninstallExtension } from "../../packaging/install/uninstall.js";

export async function run(given: string, { purge = false }): Promise<number> {
  const { name, wasInstalled, stillRunning, state } = await uninstallExtension(given, { purge });
  if (wasInstalled) tellUser(`Removed ${name}. A host that is running looks for it until you restart \`golem serve\`.`);
  for (const { pid, hasWrapper } of stillRunning)
    tellUser(
      hasWrapper
        ? `Process ${pid} is still finishing its calls. Its code is removed when it has ended.`
        : `It is from a release that cannot notice this. Its files are deleted when it has ended: kill ${pid}`,
    );
  if (!state) return 0;
  if (!state.isKept) tellUser(`Deleted its data, settings and logs in ${state.folder}`);
  else {
    const when = purge ? "To delete them once it has ended" : "To delete them";
    tellUser(`Its data, settings and logs are kept in ${state.folder}\n${when}: golem uninstall ${name} --purge`);
  }
  return purge && state.isKept ? 1 : 0;
}
