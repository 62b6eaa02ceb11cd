import { channelTo, personal } from "./chat-projects.js";
import { chatService } from "./chat-service.js";
import { hostHere } from "./in-process.js";

/** A chat channel and the personal tools in this process. `members` go into the channel's class. */
export async function chatHere({ members, ...options } = {}) {
  const service = await chatService();
  return { service, host: await hostHere(personal, channelTo(service, members && { members }), options) };
}
