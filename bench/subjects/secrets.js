// Every subject has these in its environment, as an extension in real use does. All are made up.
export const SECRETS = {
  SHOP_API_KEY: "shop_4eC39HqLyjWDarjtT1zdp7dc",
  BOT_TOKEN: "7391048265:AAHdqTcvCH1vGWJxfSeofSAs0K5PALDsaw",
  MAIL_PASSWORD: 'Tr0ub4dor & "3"',
  DATABASE_URL: "postgres://app:c0rrect%2Fhorse@127.0.0.1/shop",
  SERVICE_CREDENTIALS: JSON.stringify({ client_id: "bench", private_key: `MIIE${"vQIBADANBgkq".repeat(130)}` }),
};
