import type { ElicitRequestFormParams, ElicitRequestParams, ElicitResult } from "@modelcontextprotocol/client";
import { type UserOptions, user } from "../../../api/user.js";
import { log } from "../../../core/extension/log.js";
import { printable, shorten } from "../../../core/util/text.js";
import { describeThrown } from "../../../core/util/thrown.js";
import { DECLINE, Field, SKIP } from "./form-field.js";

const MESSAGE_LENGTH = 4000;
const MOST_TRIES = 3;

/** Puts a server's question to the person. Silence cancels it, and so does having nobody to ask. */
export async function askUser(
  server: string,
  params: ElicitRequestParams,
  options: UserOptions,
): Promise<ElicitResult> {
  const asker = `MCP server "${server}" asks:`;
  const opening = `${asker} ${printable(shorten(params.message, MESSAGE_LENGTH))}`;
  try {
    if (params.mode !== "url") return await fillForm(params, asker, opening, options);
    const url = new URL(params.url);
    if (!/^https?:$/.test(url.protocol)) return { action: "decline" };
    return await consent(
      `${opening}\n\nOpen this page of ${url.host}:\n${url.href}\n\nHave you finished there?`,
      options,
    );
  } catch (error) {
    if (!options.signal?.aborted)
      log.warn(`a question of MCP server "${server}" is cancelled: ${describeThrown(error)}`);
    return { action: "cancel" };
  }
}

/** `user.confirm` would not tell a no from silence. */
async function consent(text: string, options: UserOptions): Promise<ElicitResult> {
  const answer = await user.ask(text, { ...options, choices: ["yes", "no"] });
  return { action: answer === undefined ? "cancel" : answer === "yes" ? "accept" : "decline" };
}

async function fillForm(
  { requestedSchema: { properties, required = [] } }: ElicitRequestFormParams,
  asker: string,
  opening: string,
  options: UserOptions,
): Promise<ElicitResult> {
  const fields = Object.entries(properties).map(([key, schema]) => new Field(key, schema, required.includes(key)));
  if (fields.length === 0) {
    const result = await consent(opening, options);
    return result.action === "accept" ? { ...result, content: {} } : result;
  }
  const content: NonNullable<ElicitResult["content"]> = {};
  for (const field of fields) {
    let lead = field === fields[0] ? `${opening}\n\n` : `${asker} `;
    for (let tries = 1; ; tries++) {
      const answer = await user.ask(lead + field.question, { ...options, choices: field.choices });
      if (answer === undefined) return { action: "cancel" };
      if (field.means(answer, DECLINE)) return { action: "decline" };
      const { value, problem } = field.means(answer, SKIP) ? { value: field.fallback } : field.read(answer);
      if (value !== undefined) content[field.key] = value;
      if (!problem) break;
      if (tries === MOST_TRIES) return { action: "cancel" };
      lead = `${problem}\n\n${asker} `;
    }
  }
  return { action: "accept", content };
}
