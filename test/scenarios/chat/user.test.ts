import { expect, test } from "vitest";
import { channelTo, personal } from "../../support/chat-projects.js";
import { chatService } from "../../support/chat-service.js";
import { extension, golem } from "../../support/project.js";
import { dev, envFor, hostFor } from "../../support/running.js";

test("with no chat, a message is printed as harmless text, and with no terminal nobody answers", async () => {
  const told = await golem(["call", "tell", "text=Done \x1b[2J"], { cwd: personal });
  expect([told.stdout, told.stderr]).toEqual(["told", "Done \\u001b[2J"]);
  const asked = await golem(["call", "confirm", "text=Sure?"], { cwd: personal });
  expect([asked.stdout, asked.stderr]).toEqual(["false", expect.stringContaining("Sure? [yes, no] (no answer")]);
  const running = await dev(personal);
  expect(await running.say("tell text=Hello")).toBe("told");
  await running.shows("[personal] Hello");
});

test("dev shows a message that the code waits for as it loads", async () => {
  const source =
    'import { user } from "golem-agent-sdk";\nawait user.tell("Loading");\nexport const tools = [function one() {}];';
  expect((await dev(extension(source))).printed()).toContain("[sample] Loading");
});

test("`golem call` uses the channel of a host that it is pointed at", async () => {
  const service = await chatService();
  const host = await hostFor(channelTo(service));
  const { stdout, stderr } = await golem(["call", "tell", "text=Hello"], { cwd: personal, env: envFor(host) });
  expect([stdout, stderr, service.texts()]).toEqual(["told", "", ["Hello"]]);
});
