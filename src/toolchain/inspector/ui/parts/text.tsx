import type { ComponentChildren, JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { printable, shorten } from "../../../../core/util/text.js";
import { laidOut } from "../json.js";

/** Laying out a megabyte of text takes a browser most of a second. */
const FIRST_SHOWN = 20_000;
const JSON_TOKEN = /("(?:[^"\\]|\\.)*")(:)?|-?\d[\d.eE+-]*|\b(?:true|false|null)\b/g;

/** As a program prints them, and as JSON spells them. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's codes begin with one
const COLOUR_CODE = /(?:\x1b|(?<!\\)\\u001b)\[[\d;:]*[mK]/g;

export function withoutColours(text: string): string {
  return text.replace(COLOUR_CODE, "");
}

interface TextProps {
  text: string;
  tone?: "error" | "";
  /** A program may have coloured it for a terminal. */
  isOutput?: boolean;
}

/** Text from a tool or a model. JSON is laid out, and a button shows the text as it came. */
export function Text({ text, tone = "", isOutput }: TextProps): JSX.Element {
  const [isWhole, setWhole] = useState(false);
  const [isRaw, setRaw] = useState(false);
  const [copied, setCopied] = useState<string>();
  const [json, readable] = useMemo(() => {
    const plain = isOutput ? withoutColours(text) : text;
    const laid = laidOut(plain);
    return [laid !== undefined, laid ?? plain];
  }, [text, isOutput]);
  const full = isRaw ? text : readable;
  const isLong = full.length > FIRST_SHOWN;
  const content = useMemo(() => {
    const shown = printable(isWhole ? full : shorten(full, FIRST_SHOWN));
    return json && !(isWhole && isLong) ? coloured(shown) : shown;
  }, [full, json, isWhole, isLong]);
  return (
    <div class={`text ${tone}`}>
      <div class="text-actions">
        {readable !== text && (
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
