import { stemmer } from "stemmer";
import { wordsOf } from "../../util/text.js";

const FILLERS = new Set(
  wordsOf(
    "a an the this that these those of for to in on at by as from with into about and or is are was were be been has have " +
      "had do does did can could would should will it its am me we our you your they their there please some someone " +
      "any all every full recent out up still so if than then how many much most",
  ),
);

/** Words that stand for each other. */
const SAME = ["repo repository", "org organization organisation", "config configuration", "info information"];

/** What a person says, and what the authors of tools write for it. */
const MEANS: Record<string, string> = {
  "show see view display look check read fetch retrieve download tell": "get list",
  "what which when where": "list get",
  who: "list user member",
  "get browse": "list",
  list: "get",
  "find lookup": "search list",
  "add make new open start post write publish submit send share register file leave schedule book": "create add",
  "create give grant invite assign put attach": "add",
  "change edit modify rename close reopen adjust fix move": "update set",
  set: "update create replace",
  "delete kick drop erase destroy revoke clear discard take": "remove delete",
  remove: "delete",
  "stop abort": "cancel",
  "i my mine myself": "authenticated",
  "rerun retry": "re run",
  pr: "pull request",
  "people person profile account": "user member",
  "bug ticket problem": "issue",
  "discussion reply": "comment",
  "history activity": "event log",
  tag: "label",
  visit: "view",
};

/** As in "listAPIKeys", and not in "OAuth" or "URLs". */
const AFTER_ACRONYM = /(?<=\p{Lu}{2})(?=\p{Lu}\p{Ll}{2})/gu;

const CANONICAL = new Map(SAME.map(wordsOf).flatMap((words) => words.map((word) => [stemmer(word), words[0]])));

const RELATED = new Map<string, string[]>();
for (const [said, written] of Object.entries(MEANS)) {
  for (const term of termsOf(said)) RELATED.set(term, termsOf(written));
}

/** The stems of the words that say something. */
export function termsOf(text: string): string[] {
  const stems = wordsOf(text.replace(AFTER_ACRONYM, " ")).flatMap((word) => (FILLERS.has(word) ? [] : stemmer(word)));
  return stems.map((stem) => CANONICAL.get(stem) ?? stem);
}

export function relatedTo(term: string): string[] {
  return RELATED.get(term) ?? [];
}
