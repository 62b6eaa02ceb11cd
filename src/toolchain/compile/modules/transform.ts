import { type Message, type TransformFailure, type TransformOptions, type TransformResult, transform } from "esbuild";
import { SetupError } from "../../../core/protocol/errors.js";

/** Turns one file into JavaScript. `path` is its name in messages. Throws its syntax errors. */
export async function transformFile(
  path: string,
  content: string,
  options: TransformOptions,
): Promise<TransformResult> {
  const loader = /[jt]sx?$/.exec(path)?.[0] as TransformOptions["loader"];
  try {
    return await transform(content, {
      loader,
      sourcefile: path,
      target: "node20.19",
      platform: "node",
      legalComments: "inline",
      ignoreAnnotations: true,
      logLevel: "silent",
      ...options,
    });
  } catch (error) {
    const { errors } = error as Partial<TransformFailure>;
    throw errors ? new SetupError(errors.slice(0, 10).map(formatMessage).join("\n")) : error;
  }
}

function formatMessage({ text, location }: Message): string {
  return location ? problemAt(location, text) : text;
}

export function problemAt(
  place: { file: string; line: number; column: number; lineText: string },
  text: string,
): string {
  const written = place.lineText.replace(/;\/\*!golem:.*?\*\//g, "").trim();
  return `${place.file}:${place.line}:${place.column + 1}: ${text}\n    ${written.slice(0, 160)}`.trimEnd();
}
