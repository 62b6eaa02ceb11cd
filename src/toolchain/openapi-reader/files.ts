import { readFileSync, statSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { parse } from "yaml";
import { errorCode } from "../../core/protocol/errors.js";
import { parseJson } from "../../core/protocol/json.js";
import { MIB, OPENAPI_BYTES, OPENAPI_FETCH_MS } from "../../core/protocol/limits.js";
import { abortAfter } from "../../core/util/waiting.js";
import { patientFetch } from "../../host/client/patient-fetch.js";

const TOO_LARGE = `it is larger than ${OPENAPI_BYTES / MIB} MiB`;

/** The default `maxAliasCount` of 100 would refuse a document that shares one response among its operations. */
const YAML_OPTIONS = { merge: true, uniqueKeys: false, maxAliasCount: 100_000, logLevel: "error" } as const;

export function readLocal(url: URL): Buffer {
  const path = fileURLToPath(url);
  try {
    if (statSync(path).size > OPENAPI_BYTES) throw new Error(TOO_LARGE);
    return readFileSync(path);
  } catch (error) {
    throw errorCode(error) === "ENOENT" ? new Error(`there is no file ${path}`) : error;
  }
}

/** Gives the address that answered too, which a redirect may have changed. */
export async function download(url: URL, redirect: "follow" | "error"): Promise<{ bytes: Buffer; url: URL }> {
  const response = await patientFetch(url, { redirect, signal: abortAfter(OPENAPI_FETCH_MS) });
  if (!response.ok) {
    await response.body?.cancel();
    const fix = [401, 403].includes(response.status) ? ". No credentials are sent for it, so save it as a file" : "";
    throw new Error(`it answers with status ${response.status}${fix}`);
  }
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    size += chunk.length;
    if (size > OPENAPI_BYTES) throw new Error(TOO_LARGE);
    chunks.push(chunk);
  }
  return { bytes: Buffer.concat(chunks), url: new URL(response.url) };
}

/** JSON is YAML too, but its own parser is many times faster. */
export function parseDocument(bytes: Buffer): unknown {
  let text: string;
  try {
    text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Error("it is not UTF-8 text. Save it as UTF-8");
  }
  if (/^\s*</.test(text))
    throw new Error("it is a web page. Name the JSON or YAML document itself, such as /openapi.json");
  try {
    return parseJson(text) ?? parse(text, YAML_OPTIONS);
  } catch (error) {
    throw new Error(`it is neither JSON nor YAML: ${(error as Error).message.replace(/:\n.*/s, "")}`);
  }
}
