import type { FeatureExtractionPipeline } from "@huggingface/transformers";
import { Provider, type ProviderContext } from "golem-agent-sdk";
import { loadModel } from "./load-model.js";

const POOLINGS = ["mean", "cls"] as const;
/** Memory grows with the batch, and a cancellation is seen only between batches. */
const BATCH_SIZE = 16;

/** Embeds texts on this machine's CPU, with whichever ONNX model the host names. */
export class LocalEmbeddings extends Provider {
  readonly #pooling = readPooling();
  readonly #models = new Map<string, Promise<FeatureExtractionPipeline>>();

  async embed(model: string, texts: string[], { signal }: ProviderContext): Promise<number[][]> {
    const vectors: number[][] = [];
    for (let start = 0; start < texts.length; start += BATCH_SIZE) {
      const extract = await this.#loaded(model);
      signal.throwIfAborted();
      const batch = await extract(texts.slice(start, start + BATCH_SIZE), { pooling: this.#pooling, normalize: true });
      vectors.push(...batch.tolist());
    }
    return vectors;
  }

  /** Requests that come during a download share it. A failure is forgotten, so that the next request tries again. */
  #loaded(model: string): Promise<FeatureExtractionPipeline> {
    let loading = this.#models.get(model);
    if (!loading) {
      loading = loadModel(model);
      loading.catch(() => this.#models.delete(model));
      this.#models.set(model, loading);
    }
    return loading;
  }
}

function readPooling(): (typeof POOLINGS)[number] {
  const wanted = process.env.EMBEDDINGS_POOLING?.trim();
  const pooling = POOLINGS.find((known) => known === wanted);
  if (pooling) return pooling;
  throw new Error(`EMBEDDINGS_POOLING must be one of ${POOLINGS.join(", ")}, but it is ${JSON.stringify(wanted)}.`);
}
