export interface Settings {
  token: string;
  api: string;
  /** The first is the owner. */
  users: string[];
}

/** `golem` has already filled in the defaults, and checked that the required ones are there. */
export function readSettings(): Settings {
  const { DISCORD_BOT_TOKEN = "", DISCORD_API_URL = "", DISCORD_ALLOWED_USERS = "" } = process.env;
  const token = DISCORD_BOT_TOKEN.trim();
  if (!/^[\w.-]+$/.test(token)) {
    throw new Error("DISCORD_BOT_TOKEN must be the token alone, with no word before it. Copy it from the Bot page.");
  }
  const api = DISCORD_API_URL.trim().replace(/\/+$/, "");
  if (!/^https?:\/\//.test(api) || !URL.parse(api)) {
    throw new Error(`DISCORD_API_URL must be a URL such as https://discord.com/api, but it is ${JSON.stringify(api)}.`);
  }
  // 0 stands for nobody.
  const users = DISCORD_ALLOWED_USERS.split(/[\s,]+/).filter((user) => user && user !== "0");
  const notAnId = users.find((user) => /\D/.test(user));
  if (notAnId !== undefined) {
    throw new Error(
      `DISCORD_ALLOWED_USERS takes numeric user ids, and ${JSON.stringify(notAnId)} is none. ` +
        "Set it to 0 and write to the bot, which will tell you your id.",
    );
  }
  return { token, api, users };
}
