import type { Context, Span, SpanOptions } from "@opentelemetry/api";
import { SDK_NAME } from "../../core/environment/own-package.js";
import type { Extension } from "../../core/extension/extension.js";
import { ToolError } from "../../core/protocol/errors.js";
import { describeThrown } from "../../core/util/thrown.js";
import { api, safely } from "./api.js";
import { capturesContent, shownText } from "./content.js";
import { runIn, withSpan } from "./context.js";

/** The values of the API's `SpanKind` and `SpanStatusCode`. */
export const KIND = { internal: 0, server: 1, client: 2 } as const;
const STATUS_ERROR = 2;

/** A name comes from any code or server, and `error.type` must have few values and quote nothing. */
const ERROR_NAME = /^[\w.$-]{1,64}$/;

export interface SpanPlan extends SpanOptions {
  name: string;
  parent: Context;
}

/** A span that has started. No use of it throws. */
export class OpenSpan {
  readonly extension: Extension;
  readonly #span: Span;
  readonly #context: Context;

  /** Gives nothing if the tracer fails. */
  static start(extension: Extension, plan: () => SpanPlan): OpenSpan | undefined {
    return safely(extension, () => {
      const { name, parent, ...options } = plan();
      const span = api().trace?.getTracer(SDK_NAME).startSpan(name, options, parent);
      return span && new OpenSpan(extension, span, withSpan(parent, span));
    });
  }

  private constructor(extension: Extension, span: Span, context: Context) {
    this.extension = extension;
    this.#span = span;
    this.#context = context;
  }

  /** This is the active span while `work` runs. */
  around<Value>(work: () => Promise<Value>): Promise<Value> {
    return runIn(this.extension, this.#context, work);
  }

  /** `write` is skipped for a span that was not sampled. */
  record(write: (span: Span) => unknown): void {
    safely(this.extension, () => this.#span.isRecording() && write(this.#span));
  }

  recordContent(write: (span: Span) => unknown): void {
    if (capturesContent(this.extension)) this.record(write);
  }

  fail(error: unknown, type?: string): void {
    this.record((span) => {
      span.setAttribute("error.type", type ?? shownText(this.extension, errorType(error)));
      const message =
        error !== undefined && capturesContent(this.extension)
          ? shownText(this.extension, describeThrown(error))
          : undefined;
      span.setStatus({ code: STATUS_ERROR, message });
    });
  }

  end(): void {
    safely(this.extension, () => this.#span.end());
  }
}

/** A declared error's name, the class of a fault, or else the kind of the failure. */
function errorType(error: unknown): string {
  if (!(error instanceof ToolError)) return classOf(error) ?? "_OTHER";
  if (error.kind === "declared") return plainName(error.name) ?? error.kind;
  return (error.kind === "failed" && classOf(error.cause)) || error.kind;
}

/** Many libraries leave `name` as "Error" in a class of their own. */
function classOf(error: unknown): string | undefined {
  return error instanceof Error ? plainName(error.name === "Error" ? error.constructor.name : error.name) : undefined;
}

function plainName(name: string): string | undefined {
  return ERROR_NAME.test(name) ? name : undefined;
}
