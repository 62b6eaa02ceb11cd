export interface Settings {
  token: string;
  apiRoot: string;
  /** The first is the owner. */
  users: string[];
}

/** `golem` has already filled in the defaults, and checked that the required ones are there. */
export function readSettings(): Settings {
  const token = process.env.TELEGRAM_BOT_TOKEN?.trim() ?? "";
  if (!/^\d[\w:-]*$/.test(token)) {
    throw new Error("TELEGRAM_BOT_TOKEN must be the token alone, which looks like 123456:AbC-dEf. Copy it again.");
  }
  const apiRoot = process.env.TELEGRAM_API_URL?.trim().replace(/\/+$/, "") ?? "";
  if (!/^https?:\/\//.test(apiRoot) || !URL.parse(apiRoot)) {
    throw new Error(
      `TELEGRAM_API_URL must be a URL such as http://127.0.0.1:8081, but it is ${JSON.stringify(apiRoot)}.`,
    );
  }
  const users = process.env.TELEGRAM_ALLOWED_USERS?.match(/[^\s,]+/g) ?? [""];
  const notAnId = users.find((user) => !/^\d+$/.test(user));
  if (notAnId !== undefined) {
    throw new Error(
      `TELEGRAM_ALLOWED_USERS takes numeric user ids, and ${JSON.stringify(notAnId)} is none. ` +
        "Set it to 0 and write to the bot, which will tell you your id.",
    );
  }
  // 0 stands for nobody, so that it is never taken for the owner.
  const ids = users.map(Number).filter(Boolean).map(String);
  return { token, apiRoot, users: ids };
}
