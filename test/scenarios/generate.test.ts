import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { precompiled } from "../support/in-process.js";
import { extension, golem, temporaryFolder } from "../support/project.js";
import { envFor, hostFor } from "../support/running.js";
import { typeErrors } from "../support/type-check.js";

const SHOP = `import { declareError, tool } from "golem-agent-sdk";
const SoldOut = declareError<{ back: Date }>("sold_out");
type Menu = { dish: string } | { sections: Menu[] };
export const tools = {
  stock: {
    /**
     * Show an item.
     * @param id The item's number.
     */
    show: (id: number, unit: "kg" | "lb" = "kg") => ({ id, unit, since: new Date(0), tags: new Set(["new"]) }),
  },
  buy: tool({ errors: [SoldOut], run(item: string): string { throw new SoldOut("sold out", { back: new Date(9) }); } }),
  menu: (menu: Menu, at: [number, number]): Menu => menu,
  reset() {},
};`;

const CUSTOMER = `import { SoldOut, tools as shop } from "./shop.js";
export const tools = {
  async visit() {
    const item = await shop.stock.show.call({ id: 7 });
    const back: Date | undefined = await shop.buy.call({ item: "tea" }).then(() => undefined, (error) => SoldOut.match(error)?.back);
    const nothing: void = await shop.reset.call();
    return [item.unit satisfies "kg" | "lb", item.since.getTime(), item.tags.has("new"), back?.getTime()];
  },
};`;

const shop = await precompiled(extension(SHOP, { name: "shop" }));

async function generated(source, options = {}) {
  const out = join(temporaryFolder(), "deep/client.ts");
  expect(await golem(["generate", source, "--out", out], options)).toMatchObject({ exitCode: 0 });
  return readFileSync(out, "utf8");
}

test("a client is typed, documented, and makes a call between two processes", async () => {
  const client = await generated(shop);
  expect(client).toMatch(/\/\*\* The item's number\. \*\/\n {2}id: number/);
  expect(client).toContain("/** Show an item. */");
  const wrong = `import { tools } from "./shop.js";
// @ts-expect-error
tools.stock.show.call({ id: "7" });
// @ts-expect-error
tools.stock.show.call({ id: 7, unit: "oz" });
// @ts-expect-error
tools.buy.call();
// @ts-expect-error
tools.menu.call({ menu: { sections: [{ dish: 1 }] }, at: [1, 2] });
tools.menu.call({ menu: { sections: [{ dish: "soup" }] }, at: [1, 2] });`;
  expect(await typeErrors({ "shop.ts": client, "index.ts": CUSTOMER, "wrong.ts": wrong })).toBe("");

  const customer = extension(CUSTOMER, { name: "customer", golem: { uses: ["*"] }, files: { "shop.ts": client } });
  const host = await hostFor(shop, await precompiled(customer));
  expect(await host.call("visit")).toEqual(["kg", 0, true, 9]);

  expect(await generated("shop", { cwd: temporaryFolder(), env: envFor(host) })).toBe(client);
  const project = temporaryFolder();
  await precompiled(extension(SHOP, { name: "@acme/shop", folder: join(project, "node_modules/@acme/shop") }));
  expect(await generated("@acme/shop", { cwd: project })).toBe(client);
});
