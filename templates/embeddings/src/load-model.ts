import { homedir } from "node:os";
import { join } from "node:path";
import type { FeatureExtractionPipeline, ProgressCallback } from "@huggingface/transformers";

const ADVICE = "Name a Hugging Face model that has onnx/model.onnx, such as Xenova/all-MiniLM-L6-v2, or its folder";

/** Loads a model from the cache, downloading it first if it is not there. */
export async function loadModel(model: string): Promise<FeatureExtractionPipeline> {
  // Given no name, the library would pick a model by itself.
  if (!model.trim()) throw new Error(`the host named no embedding model. ${ADVICE}.`);
  // The library takes time and memory to load, so that waits for the first request too.
  const { env, pipeline } = await import("@huggingface/transformers");
  // The library's own cache is inside node_modules, where an update would delete it.
  env.cacheDir = process.env.EMBEDDINGS_CACHE || join(homedir(), ".cache", "golem-embeddings");
  env.remoteHost = process.env.HF_ENDPOINT || env.remoteHost;
  try {
    return await pipeline("feature-extraction", model, { dtype: "fp32", progress_callback: showProgress(model) });
  } catch (cause) {
    throw new Error(`cannot load the model ${JSON.stringify(model)}. ${ADVICE}. The reason`, { cause });
  }
}

/** Whole lines, at most one for each tenth, since they go to the host's log and not to a terminal. */
function showProgress(model: string): ProgressCallback {
  let shown = -1;
  return (info) => {
    if (info.status !== "progress_total") return;
    const percent = Math.floor(info.progress / 10) * 10;
    if (percent <= shown) return;
    shown = percent;
    console.error(`embeddings: loading ${JSON.stringify(model)}: ${percent}% of ${Math.ceil(info.total / 1e6)} MB`);
  };
}
