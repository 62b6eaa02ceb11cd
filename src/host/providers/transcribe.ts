import { modelIn, readHostConf } from "../../core/environment/host-conf.js";
import type { Extension } from "../../core/extension/extension.js";
import { UnsupportedFormat } from "../../core/protocol/errors.js";
import { type LiveProvider, withProviders } from "./directory.js";

const NO_SUCH_ROUTE = 404;

export async function audioOnTheWire(audio: File): Promise<object> {
  return { name: audio.name, type: audio.type, base64: Buffer.from(await audio.arrayBuffer()).toString("base64") };
}

/**
 * The host does not list what can transcribe, so each provider is asked. One that tries and fails ends the search,
 * since the next may send the recording to a service that its owner did not choose for that. With none that can, it
 * gives the reasons of those that could have.
 */
export async function transcribe(
  extension: Extension,
  file: File,
  signal: AbortSignal,
): Promise<{ text: string } | { reasons: string[] }> {
  const audio = await audioOnTheWire(file);
  const usual = modelIn(readHostConf(), "default_model").provider;
  const unable = new Set<string>();
  const reasons: string[] = [];
  const text = await withProviders(extension, signal, async (providers) => {
    for (const provider of inOrder(providers, usual).filter(({ id }) => !unable.has(id))) {
      try {
        return String((await provider.post("transcribe", { audio }, signal)).text ?? "");
      } catch (error) {
        if (error instanceof UnsupportedFormat) reasons.push(`${provider.id}: ${error.message}`);
        else if (Object(error).status !== NO_SUCH_ROUTE) throw error;
        unable.add(provider.id);
      }
    }
    return undefined;
  });
  return text === undefined ? { reasons } : { text };
}

/** First one that was installed for nothing else, and then the one that will get the text anyway. */
function inOrder(providers: LiveProvider[], usual: string): LiveProvider[] {
  const rankOf = ({ id, chat }: LiveProvider): number => (!chat ? 0 : id === usual ? 1 : 2);
  return providers.toSorted((a, b) => rankOf(a) - rankOf(b) || a.id.localeCompare(b.id));
}
