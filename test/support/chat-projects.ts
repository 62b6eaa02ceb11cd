import { onTestFinished } from "vitest";
import { chatExtension, PERSONAL_TOOLS } from "./chat-service.js";
import { unchanging } from "./in-process.js";
import { extension } from "./project.js";

// Projects that the tests of a file share, so that each is compiled once. They keep no data.

export const personal = unchanging(extension(PERSONAL_TOOLS, { name: "personal" }));

const channels = new Map();

/** As `chatExtension`. The service's address is in this process's environment until the test ends. */
export function channelTo(service, options = {}) {
  const variable = `CHAT_SERVICE_${options.id ?? "chat"}`;
  process.env[variable] = service.url;
  onTestFinished(() => void delete process.env[variable]);
  const key = JSON.stringify(options);
  if (!channels.has(key))
    channels.set(key, unchanging(chatExtension(service, { ...options, address: `process.env.${variable}` })));
  return channels.get(key);
}
