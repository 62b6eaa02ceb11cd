import { expect, test } from "vitest";
import { golem } from "../support/project.js";
import { collector } from "../support/tracing.js";

test("an exporter that never answers holds up the end only so long", async () => {
  const cwd = collector().extension(`import { trace } from "@opentelemetry/api";
import { BasicTracerProvider, BatchSpanProcessor } from "@opentelemetry/sdk-trace-base";
const spanProcessors = [new BatchSpanProcessor({ export() {}, async shutdown() {} })];
trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors }));
export const tools = { ping: () => "pong" };`);
  const { stdout, stderr, exitCode } = await golem(["call", "ping"], { cwd });
  expect([stdout, exitCode]).toEqual(["pong", 0]);
  expect(stderr).toContain("the last spans were not sent within 2 s");
});
