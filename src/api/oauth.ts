import { fields, listOf, string, word } from "../core/protocol/shape.js";
import { type Account, accountFor } from "../features/oauth/account.js";
import { type OAuthSettings, oauthKeys } from "../features/oauth/settings.js";
import { currentExtension } from "./ambient.js";

interface AccountOptions extends OAuthSettings {
  /** The only origins to which `fetch` sends the token, such as `"https://cal.example"`. */
  origins: string[];
}

const readOptions = fields<AccountOptions>({ ...oauthKeys, origins: listOf(string) });

/**
 * Names a service that needs an OAuth sign-in. Call it at the top of a module. The owner signs in from their chat or
 * with `golem login <name>`, and the tokens are stored, refreshed and hidden for you.
 * @example
 * const account = oauth("calendar", {
 *   issuer: "https://id.example",
 *   clientId: "golem",
 *   scopes: ["calendar"],
 *   origins: ["https://cal.example"],
 * });
 * export const tools = { events: async () => (await account.fetch("https://cal.example/events")).json() };
 */
export function oauth(name: string, options: AccountOptions): Account {
  const place = `oauth(${JSON.stringify(word(name, "the name of an account"))})`;
  const { origins, ...settings } = readOptions(options, `${place}: options`);
  const url = settings.issuer ?? settings.tokenUrl ?? "";
  return accountFor(currentExtension(), { kind: "Account", name, url, oauth: settings }, origins);
}
