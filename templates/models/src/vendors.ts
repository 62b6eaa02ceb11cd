import type { EmbeddingModel, LanguageModel, TranscriptionModel } from "ai";
import { type ModelTarget, patientFetch } from "golem-agent-sdk/models";

interface Client {
  languageModel(id: string): LanguageModel;
  embeddingModel(id: string): EmbeddingModel;
  transcriptionModel?(id: string): TranscriptionModel;
}

type Create = (options: { apiKey: string; baseURL?: string; fetch: typeof fetch }) => Client;

/** How its settings' names start, whose rules its schemas follow, and its package, which loads on first use. */
type Vendor = [settings: string, target: ModelTarget, load: () => Promise<Create>];

const VENDORS: Record<string, Vendor> = {
  anthropic: ["ANTHROPIC", "anthropic", async () => (await import("@ai-sdk/anthropic")).createAnthropic],
  google: ["GOOGLE_GENERATIVE_AI", "gemini", async () => (await import("@ai-sdk/google")).createGoogleGenerativeAI],
  openai: ["OPENAI", "openai", async () => (await import("@ai-sdk/openai")).createOpenAI],
};

/** The client for a name such as `google/gemini-3.8-flash`, and the vendor's own id of the model. */
export async function vendorOf(
  model: string,
  fetch: typeof globalThis.fetch = patientFetch,
): Promise<{ client: Client; id: string; target: ModelTarget }> {
  const [, name = "", id = ""] = /^([^/]+)\/(.+)$/.exec(model.trim()) ?? [];
  const vendor = Object.hasOwn(VENDORS, name) ? VENDORS[name] : undefined;
  if (!vendor) {
    const forms = Object.keys(VENDORS).map((known) => `${known}/<model>`);
    throw new Error(`the model ${JSON.stringify(model)} must be named as one of ${forms.join(", ")}.`);
  }
  const [settings, target, load] = vendor;
  const options = { apiKey: apiKey(`${settings}_API_KEY`, model), baseURL: baseUrl(`${settings}_BASE_URL`) };
  return { client: (await load())({ ...options, fetch }), id, target };
}

export function hasKey(model: string): boolean {
  const [settings] = VENDORS[model.split("/")[0] ?? ""] ?? [];
  return Boolean(process.env[`${settings}_API_KEY`]?.trim());
}

function apiKey(setting: string, model: string): string {
  const key = process.env[setting]?.trim();
  if (key) return key;
  throw new Error(
    `${model} needs the setting ${setting}. Put it in .env, or set it for an installed extension with \`golem config\`.`,
  );
}

function baseUrl(setting: string): string | undefined {
  const url = process.env[setting]?.trim();
  // A vendor's package reads the variable too, and would take an empty one for an address.
  if (!url) delete process.env[setting];
  if (!url || (/^https?:\/\//.test(url) && URL.parse(url))) return url || undefined;
  throw new Error(`${setting} must be a URL such as https://gateway.example/v1, but it is ${JSON.stringify(url)}.`);
}
