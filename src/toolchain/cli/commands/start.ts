import { environmentOf } from "../../../core/environment/env-file.js";
import { Secrets } from "../../../core/extension/secrets/secrets.js";
import { printable } from "../../../core/util/text.js";
import { hostAddressFromEnv } from "../../../host/client/address.js";
import { Supervisor } from "../../dev/supervisor.js";
import { type InspectFlags, openDebugPorts } from "../inspect.js";
import { readManifests } from "../manifests.js";
import { stopRequested } from "../stop-signal.js";
import { paint, say } from "../terminal/style.js";

export async function run(
  folders: string[],
  { detached, ...flags }: { detached?: boolean } & InspectFlags,
): Promise<number> {
  const stopped = stopRequested({ detached });
  const manifests = readManifests(folders);
  const debugPorts = await openDebugPorts(flags, manifests.length);
  const supervisors = manifests.map(({ name, folder, env: settings }, index) => {
    const print = (line: string): void => say(`${paint("cyan", `[${name}]`)} ${printable(line)}`);
    return new Supervisor({
      restarts: "always",
      debugPort: debugPorts[index],
      report: print,
      setup() {
        const env = environmentOf(folder);
        const address = hostAddressFromEnv(env);
        const secrets = new Secrets();
        secrets.addEnvironment(env, settings);
        return {
          ...{ folder, env, address, secrets, detached, onLine: print },
          onStart: ({ events }) => events.once("registered", () => print(`registered with ${address.url}`)),
        };
      },
    });
  });
  for (const supervisor of supervisors) void supervisor.reload();
  await stopped;
  await Promise.all(supervisors.map((supervisor) => supervisor.stop()));
  return 0;
}
