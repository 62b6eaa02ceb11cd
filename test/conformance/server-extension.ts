/** The tools that the suite's server scenarios call, written as any author would write them. */
export const SOURCE = `import { setTimeout as sleep } from "node:timers/promises";
import { log, tool, type ToolContext, ToolError, user } from "golem-agent-sdk";

const picture = () => new Blob([Buffer.from("89504e470d0a1a0a", "hex")], { type: "image/png" });

/** Return some text. */
const test_simple_text = () => "Some text.";

/** Return an image. */
const test_image_content = () => picture();

/** Return a sound. */
const test_audio_content = () => new Blob(["RIFF....WAVE"], { type: "audio/wav" });

/** Return a file. */
const test_embedded_resource = () => new File(["A note."], "note.txt", { type: "text/plain" });

/** Return text, an image and a file. */
const test_multiple_content_types = () => ["Three kinds:", picture(), new File(["{}"], "data.json", { type: "application/json" })];

/** Log while working. */
async function test_tool_with_logging() {
  for (const step of ["started", "working", "finished"]) {
    log.info(step);
    await sleep(50);
  }
  return "Logged.";
}

/** Fail. */
function test_error_handling() {
  throw new ToolError("This always fails.");
}

/** Report progress. */
async function test_tool_with_progress({ progress }: ToolContext) {
  for (const done of [0, 50, 100]) {
    progress(done, 100);
    await sleep(50);
  }
  return "Done.";
}

/** Ask the user. */
const test_elicitation = async (message: string) => (await user.ask(message)) ?? "No answer.";

/** Answer. A tool has no way to close its stream first. */
const test_reconnection = () => "Answered.";

/** Take an address. */
const json_schema_2020_12_tool = tool({
  input: {
    $schema: "https://json-schema.org/draft/2020-12/schema",
    type: "object",
    $defs: { address: { type: "object", properties: { city: { type: "string" } } } },
    properties: { address: { $ref: "#/$defs/address" } },
    additionalProperties: false,
  },
  run: () => "Taken.",
});

export const tools = {
  test_simple_text, test_image_content, test_audio_content, test_embedded_resource, test_multiple_content_types,
  test_tool_with_logging, test_error_handling, test_tool_with_progress, test_elicitation, test_reconnection,
  json_schema_2020_12_tool,
};`;
