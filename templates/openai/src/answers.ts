import OpenAI from "openai";

const NAMES_THE_FORMAT = /response[_ ]format|json[_ ]schema|structured[_ ]output/i;
/** Plain chat would meet these too, whatever their message says. */
const ACCOUNT_STATUSES = [401, 402, 403, 429];

export function firstChoice(completion: OpenAI.ChatCompletion): OpenAI.ChatCompletion.Choice {
  throwIfError(completion);
  const choice = completion?.choices?.[0];
  throwIfError(choice);
  if (!choice?.message) throw unexpected("choices", completion);
  return choice;
}

export function vectorsInOrder(response: OpenAI.CreateEmbeddingResponse): number[][] {
  throwIfError(response);
  if (!Array.isArray(response?.data)) throw unexpected("embeddings", response);
  // A server that leaves out zero values sends no index for the first.
  return response.data.toSorted((a, b) => (a.index ?? 0) - (b.index ?? 0)).map(({ embedding }) => embedding);
}

/** Servers agree on no status or code for this, but they do name the parameter. */
export function refusesFormat(error: unknown): error is Error {
  if (!(error instanceof OpenAI.APIError) || ACCOUNT_STATUSES.includes(error.status ?? Number(error.code)))
    return false;
  return NAMES_THE_FORMAT.test(`${error.param} ${error.message}`);
}

/** A gateway such as OpenRouter has already sent status 200 by the time that the model fails. */
function throwIfError(body: object | undefined): void {
  const error = (body as { error?: object } | undefined)?.error;
  if (error) throw new OpenAI.APIError(undefined, error, undefined, undefined);
}

function unexpected(missing: string, body: unknown): Error {
  const start = JSON.stringify(body ?? "").slice(0, 200);
  return new Error(
    `the server's answer has no ${missing}. Check OPENAI_BASE_URL and the model's name. It sent ${start}`,
  );
}
