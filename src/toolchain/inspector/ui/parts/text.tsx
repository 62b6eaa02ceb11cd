import type { ComponentChildren, JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { printable, shorten } from "../../../../core/util/text.js";
import { laidOut } from "../json.js";

/** Laying out a megabyte of text takes a browser most of a second. */
const FIRST_SHOWN = 20_000;
const JSON_TOKEN = /("(?:[^"\\]|\\.)*")(:)?|-?\d[\d.eE+-]*|\b(?:true|false|null)\b/g;

/** Text from a tool or a model. JSON is laid out, and a button shows it as it came. */
export function Text({ text, tone = "" }: { text: string; tone?: "error" | "" }): JSX.Element {
  const [isWhole, setWhole] = useState(false);
  const [isRaw, setRaw] = useState(false);
  const [copied, setCopied] = useState<string>();
  const json = useMemo(() => laidOut(text), [text]);
  const full = isRaw || !json ? text : json;
  const isLong = full.length > FIRST_SHOWN;
  const content = useMemo(() => {
    const shown = printable(isWhole ? full : shorten(full, FIRST_SHOWN));
    return json && !(isWhole && isLong) ? coloured(shown) : shown;
  }, [full, json, isWhole, isLong]);
  return (
    <div class={`text ${tone}`}>
      <div class="text-actions">
        {json && json !== text && (
          <button type="button" class="quiet" aria-pressed={isRaw} onClick={() => setRaw(!isRaw)}>
            Raw
          </button>
        )}
        <button
          type="button"
          class="quiet"
          onClick={() => navigator.clipboard.writeText(text).then(() => setCopied(text))}
          onBlur={() => setCopied(undefined)}
        >
          {copied === text ? "Copied" : "Copy"}
        </button>
      </div>
      <pre>{text ? content : <span class="muted">(empty)</span>}</pre>
      {isLong && !isWhole && (
        <button type="button" class="quiet" onClick={() => setWhole(true)}>
          Show all {full.length.toLocaleString("en")} characters
        </button>
      )}
    </div>
  );
}

function coloured(json: string): ComponentChildren[] {
  const parts: ComponentChildren[] = [];
  let end = 0;
  for (const { 0: token, 1: string, 2: colon, index } of json.matchAll(JSON_TOKEN)) {
    parts.push(json.slice(end, index), <span class={colon ? "key" : string ? "string" : "literal"}>{token}</span>);
    end = index + token.length;
  }
  return [...parts, json.slice(end)];
}
