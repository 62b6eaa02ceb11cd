import { log, tellUser } from "../extension/log.js";
import { SetupError } from "../protocol/errors.js";
import { ignoreClosedOutputs } from "./exit.js";

/** Node's own report of an uncaught error would print secrets, and a closed pipe would count as one. */
export function guardProcess(onCrash: () => void): void {
  ignoreClosedOutputs();
  process.on("uncaughtException", (error) => {
    if (error instanceof SetupError) tellUser(`golem: ${error.message}`);
    else log.error("uncaught error", error);
    onCrash();
  });
}
