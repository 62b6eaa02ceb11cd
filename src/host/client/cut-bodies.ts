import type { Transform } from "node:stream";
import { finished } from "node:stream/promises";
import type { Dispatcher } from "undici";
import { errorCode } from "../../core/protocol/errors.js";
import { OPENAPI_BYTES } from "../../core/protocol/limits.js";

/**
 * `fetch` takes compressed data that ends too soon for a whole body, as browsers do. This unpacks a copy, and fails the
 * response if its end is missing.
 */
export function failingIfCut(handler: Dispatcher.DispatchHandler): Dispatcher.DispatchHandler {
  let coding = "";
  let copy: Transform | undefined;
  let isCut: Promise<boolean> | undefined;
  return {
    onRequestStart: (...given) => handler.onRequestStart?.(...given),
    onResponseStart(controller, status, headers, message) {
      coding = String(headers["content-encoding"]).toLowerCase();
      return handler.onResponseStart?.(controller, status, headers, message);
    },
    onResponseData(controller, chunk) {
      if (!copy && /^((x-)?gzip|deflate|br)$/.test(coding)) {
        const zlib = process.getBuiltinModule("node:zlib");
        copy = coding === "br" ? zlib.createBrotliDecompress() : zlib.createUnzip();
        let size = 0;
        // No reader takes more than this, and a few bytes can unpack to no end.
        copy.on("data", ({ length }) => {
          size += length;
          if (size > OPENAPI_BYTES) copy?.destroy();
        });
        isCut = finished(copy).then(
          () => false,
          (error) => errorCode(error) === "Z_BUF_ERROR",
        );
      }
      copy?.write(chunk);
      return handler.onResponseData?.(controller, chunk);
    },
    async onResponseEnd(controller, trailers) {
      copy?.end();
      if (isCut && (await isCut)) handler.onResponseError?.(controller, new Error("its compressed body is cut short"));
      else handler.onResponseEnd?.(controller, trailers);
    },
    onResponseError(controller, error) {
      copy?.destroy();
      handler.onResponseError?.(controller, error);
    },
  };
}
