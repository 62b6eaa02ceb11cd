// The address at which a sign-in leaves the browser. It holds a code, so a chat channel keeps it from the model, also
// when the extension that asked for it has gone.

/** Marks the `state` of our sign-ins, whatever their redirect address. */
export const STATE_PREFIX = "golem-login-";

/** A run of text with no space and none of the marks that a chat puts around a link. */
const WORD = /(?:(?!\]\()[^\s<>"`|])+/g;
const LOOPBACK_CALLBACK = /(localhost|127\.0\.0\.1)(:\d+)?\/callback\?/;

/** The queries of the redirect addresses in a text. */
export function redirectsIn(text: string): URLSearchParams[] {
  return (text.match(WORD) ?? []).flatMap((word) => queryOf(word) ?? []);
}

export function withoutRedirects(text: string, mark = ""): string {
  return text.replace(WORD, (word) => (queryOf(word) ? mark : word));
}

function queryOf(word: string): URLSearchParams | undefined {
  if (!word.includes(`state=${STATE_PREFIX}`) && !LOOPBACK_CALLBACK.test(word)) return undefined;
  const query = new URLSearchParams(/\?([^#]*)/.exec(word.replace(/[)\]'.,]{1,3}$/, ""))?.[1]);
  return query.has("code") || query.has("error") ? query : undefined;
}
