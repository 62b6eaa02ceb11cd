import { hasNodeInspectFlag } from "../../start/process/launcher.js";
import { DebugPort } from "../dev/debugging/debug-port.js";
import { paint, say } from "./terminal/style.js";

/** The port that each flag names. */
export interface InspectFlags {
  inspect?: number;
  inspectBrk?: number;
}

/** A port for each of `count` extensions, one after the other, or none when neither flag is given. */
export async function openDebugPorts({ inspect, inspectBrk }: InspectFlags, count: number): Promise<DebugPort[]> {
  const first = inspectBrk ?? inspect;
  if (first === undefined) {
    const fix = "To debug the extension, give the flag to golem, as in `golem dev --inspect`.";
    if (hasNodeInspectFlag()) say(paint("yellow", `warning: Node's --inspect reaches golem's own process. ${fix}`));
    return [];
  }
  const ports: DebugPort[] = [];
  for (let index = 0; index < count; index++)
    ports.push(await DebugPort.open(first && first + index, inspectBrk === undefined ? "run" : "break"));
  return ports;
}
