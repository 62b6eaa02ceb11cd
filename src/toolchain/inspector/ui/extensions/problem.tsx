import type { JSX } from "preact";
import { printable } from "../../../../core/util/text.js";
import type { ExtensionView } from "../../wire.js";
import { Notice } from "../parts/notice.js";

export function Problem({
  extension: { name, state, isServing, problem = "" },
}: {
  extension: ExtensionView;
}): JSX.Element {
  const next = {
    starting: "It is being started again…",
    crashed: "It will be started again in a moment.",
    broken: isServing ? "The last good version keeps serving. Save a fix to try again." : "Save a fix to try again.",
  };
  return (
    <Notice tone="error">
      <strong>
        {name} {state === "crashed" ? "has crashed" : "did not start"}.
      </strong>{" "}
      {next[state as keyof typeof next]}
      <pre>{printable(problem)}</pre>
    </Notice>
  );
}
