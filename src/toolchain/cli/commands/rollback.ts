import { installedNamed } from "../../packaging/install/installed.js";
import { rollBack } from "../../packaging/install/rollback.js";
import { report } from "../terminal/installation.js";
import { printJson, withProgress } from "../terminal/style.js";

export async function run(given: string, { json = false }): Promise<number> {
  const current = installedNamed(
    given,
    "Such an extension is the host's, which keeps no earlier version for this command.",
  );
  const { name, version } = current;
  const rollback = await withProgress((progress) => {
    progress(`Rolling back ${name}`);
    return rollBack(current);
  });
  const { extension, dataCopy = null } = rollback;
  const headline = [
    version === extension.version
      ? `Rolled ${name} back to the earlier install of ${version}.`
      : `Rolled ${name} back from ${version} to ${extension.version}.`,
    dataCopy
      ? `Its data and settings stay as they are now, with all that the later version wrote. In case the earlier one misreads the data, a copy is made before it starts, and stays until you delete it: ${dataCopy}`
      : "The later version never finished a start, so the earlier one gets its data as it left it.",
  ];
  const result = await report(rollback, { headline: headline.join("\n") });
  if (json) await printJson({ ...result, dataCopy });
  return 0;
}
