import { shorten } from "../../util/text.js";

const PAGING =
  /cursor|continuation|pagina|paging|(^|-)(next|total)|(^|-)(pages?|more|marker|offset)(-|$)|^content-range$/;
const NOT_PAGING = /rate-?limit|time|speed|cache|nextjs|nextcloud/;
const LATER = /^(location|operation-location|azure-asyncoperation|retry-after)$/;
const LIMITS = /^retry-after$|rate-?limit.*(remaining|reset)/;
const LINK = /<[^<>]*>[^<]*/g;
const TO_PAGE = /rel="?[\w ]{0,40}\b(next|prev|previous|last)\b/i;
const NOTE_LENGTH = 4000;

/**
 * What a model would miss if it had only a response's body: that there are more pages, that the work is not done, or
 * when to try again.
 */
export function noteOn({ ok, status, headers }: Response): string | undefined {
  const facts = [...headers].flatMap(([name, value]) => {
    if (!ok) return LIMITS.test(name) ? `${name}: ${value}` : [];
    if (name !== "link")
      return LATER.test(name) || (PAGING.test(name) && !NOT_PAGING.test(name)) ? `${name}: ${value}` : [];
    const pages = (value.match(LINK) ?? []).filter((link) => TO_PAGE.test(link));
    return pages.length > 0 ? `link: ${pages.join("").trim().replace(/,$/, "")}` : [];
  });
  if (status === 202) facts.unshift("status 202: accepted, but perhaps not yet done");
  return facts.length > 0 ? `[${shorten(facts.join(" | "), NOTE_LENGTH)}]` : undefined;
}
