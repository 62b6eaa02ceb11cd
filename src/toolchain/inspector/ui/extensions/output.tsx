import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { printable } from "../../../../core/util/text.js";
import { type ExtensionView, LINES_KEPT, type Output } from "../../wire.js";
import { useFollowEnd } from "../parts/follow-end.js";
import { Notice } from "../parts/notice.js";
import { get, isLost } from "../state/api.js";

/** Only new lines are fetched and drawn, and a browser lays out only those in view. */
export function OutputLines({ extension: { name, printed } }: { extension: ExtensionView }): JSX.Element {
  const [{ lines, end }, setShown] = useState({ lines: [] as JSX.Element[], end: 0 });
  const [error, setError] = useState<string>();
  const scroller = useFollowEnd<HTMLDivElement>();
  const isBehind = printed > end && !isLost.value;
  useEffect(() => {
    if (!isBehind) return;
    setError(undefined);
    get<Output>(["output", name, String(end)]).then(
      (fresh) => {
        const first = fresh.end - fresh.lines.length;
        const added = [...fresh.lines.entries()].map(([offset, line]) => (
          <div key={first + offset}>{printable(line) || " "}</div>
        ));
        setShown((shown) =>
          shown.end === end ? { lines: [...shown.lines, ...added].slice(-LINES_KEPT), end: fresh.end } : shown,
        );
      },
      ({ message }: Error) => setError(message),
    );
  }, [name, end, isBehind]);
  if (printed === 0)
    return (
      <p class="muted">
        It has printed nothing. What it writes with <code>log</code> or <code>console</code> appears here.
      </p>
    );
  if (isLost.value && end === 0) return <p class="muted">Its output is in the terminal.</p>;
  return (
    <>
      <Notice tone="error">{error}</Notice>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, which a keyboard can do only with the focus */}
      <div class="output mono" ref={scroller} tabIndex={0}>
        {end > lines.length && <p class="muted">The earlier lines are in the terminal.</p>}
        {lines}
      </div>
    </>
  );
}
