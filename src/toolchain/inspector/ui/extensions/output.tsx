import type { JSX } from "preact";
import { printable } from "../../../../core/util/text.js";
import type { ExtensionView } from "../../wire.js";
import { useFollowEnd } from "../parts/follow-end.js";
import { useFetched } from "../state/api.js";

export function Output({ extension: { name, printed } }: { extension: ExtensionView }): JSX.Element {
  const { value: lines = [] } = useFetched<string[]>(["output", name], printed);
  const scroller = useFollowEnd<HTMLPreElement>();
  if (printed === 0)
    return (
      <p class="muted">
        It has printed nothing. What it writes with <code>log</code> or <code>console</code> appears here.
      </p>
    );
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, which a keyboard can do only with the focus
    <pre class="output" ref={scroller} tabIndex={0}>
      {lines.length > 0 && printed > lines.length && (
        <span class="muted">{"The earlier lines are in the terminal.\n"}</span>
      )}
      {printable(lines.join("\n"))}
    </pre>
  );
}
